import { fileURLToPath } from 'node:url';
import type { TestProject } from 'vitest/node';
import { type Daemon, run, startDaemon } from './daemon.js';
import { BASE_IMAGE, IMAGE } from './images.js';

declare module 'vitest' {
  interface ProvidedContext {
    /** Of a private daemon that holds the images. Empty where containers cannot run. */
    dockerHost: string;
  }
}

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));

/** A machine that cannot run containers skips their tests. A Dockerfile that does not build is a failure. */
export default async function buildImage(project: TestProject): Promise<Daemon['stop'] | undefined> {
  // Building the image takes minutes, so a developer can keep a daemon that already has it.
  const kept = process.env.ROWFERRY_TEST_DOCKER_HOST;
  if (kept) return void project.provide('dockerHost', kept);
  let daemon: Daemon | undefined;
  const withDaemon = (program: string, ...args: string[]) =>
    run(program, args, { env: { ...process.env, DOCKER_HOST: daemon!.host } });
  try {
    daemon = await startDaemon();
    await withDaemon('bash', here('base-image.sh'), BASE_IMAGE);
    await withDaemon('docker', 'run', '--rm', '--network=host', BASE_IMAGE, 'npm', '--version');
  } catch (error) {
    console.warn(`The tests that need Docker are skipped. ${(error as Error).message}`);
    await daemon?.stop();
    project.provide('dockerHost', '');
    return undefined;
  }
  try {
    await withDaemon(
      'docker',
      'build',
      '--network=host',
      `--build-arg=BASE=${BASE_IMAGE}`,
      '-t',
      IMAGE,
      here('../../..'),
    );
  } catch (error) {
    await daemon.stop();
    throw new Error(`The image did not build:\n${(error as { stdout: string }).stdout}`, { cause: error });
  }
  project.provide('dockerHost', daemon.host);
  return daemon.stop;
}
