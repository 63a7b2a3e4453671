import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { findProgram, isRoot } from '../../../support/servers/programs.js';
import { freePort, TIME_ZONE } from '../../../support/servers/sandbox.js';
import { buildEngine, CHEAP_JVM, engineJdk } from './build.js';

const START_MS = 280_000;
const OWN_MOUNTS = ['--mount', ...(isRoot ? [] : ['--map-root-user'])];
/**
 * Kestra ignores DOCKER_HOST and takes /var/run/docker.sock, or /dind/docker.sock if that is missing. So the engine gets
 * a /var/run of its own, in which that name always exists.
 */
const WITH_OWN_SOCKET = 'mount -t tmpfs tmpfs /var/run && ln -s "$0" /var/run/docker.sock && exec "$@"';

export interface EngineProcess {
  url: string;
  logFile: string;
  stop(): Promise<void>;
}

/** Why this machine cannot run the engine, or undefined if it can. */
export function whyNoEngine(): string | undefined {
  if (!engineJdk() || !findProgram('mvn')) return "Kestra's engine needs JDK 25 and Maven";
  if (spawnSync('unshare', [...OWN_MOUNTS, 'true']).status !== 0)
    return "Keeping Kestra's engine from the machine's Docker socket takes root";
  return undefined;
}

/** Containers go to the daemon at `dockerHost`. If that is empty, a task that needs Docker fails. */
export async function startEngine(dockerHost: string): Promise<EngineProcess> {
  const jdk = engineJdk()!;
  const classPath = await buildEngine(jdk);
  const folder = mkdtempSync(join(tmpdir(), 'rowferry-kestra-'));
  const logFile = join(folder, 'engine.log');
  const noSocket = join(folder, 'no-docker');
  writeFileSync(noSocket, '');
  const port = String(await freePort());
  const env = {
    PATH: process.env.PATH,
    HOME: folder,
    LC_ALL: 'C.UTF-8',
    // A zone other than UTC shows whatever depends on the server's.
    TZ: TIME_ZONE,
    // A real server holds its secrets like this, and a script must not get them.
    SECRET_OF_THE_SERVER: Buffer.from('unused').toString('base64'),
    ENGINE_FOLDER: folder,
    ENGINE_PORT: port,
    CONTROLLER_PORT: String(await freePort()),
  };
  const java = [join(jdk, 'bin/java'), ...CHEAP_JVM, '-Xmx1500m', `-Duser.home=${folder}`, '-cp', classPath];
  const socket = dockerHost.replace('unix://', '') || noSocket;
  const log = openSync(logFile, 'a');
  const engine = spawn('unshare', [...OWN_MOUNTS, 'sh', '-c', WITH_OWN_SOCKET, socket, ...java, 'harness.Main', port], {
    cwd: folder,
    env,
    stdio: ['pipe', log, log],
  });
  const ended = once(engine, 'exit');
  const stop = async (): Promise<void> => {
    engine.kill('SIGKILL');
    await ended;
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  };

  const url = `http://127.0.0.1:${port}`;
  for (const deadline = Date.now() + START_MS; engine.exitCode === null && Date.now() < deadline; await sleep(200)) {
    if (await fetch(`${url}/api/v1/configs`).catch(() => false)) return { url, logFile, stop };
  }
  const output = readFileSync(logFile, 'utf8');
  await stop();
  throw new Error(`Kestra's engine did not start:\n${output.slice(0, 8000)}`);
}
