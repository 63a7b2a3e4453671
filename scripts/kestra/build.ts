/* Writes the Kestra plugin's task classes from the catalog, and has Maven build build/rowferry-kestra.jar. */

import { spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { CATALOG } from '../../plugin/catalog/index.js';
import { conventionsClass } from './conventions.js';
import { taskClass } from './task-class.js';
import { MissingTool, requireJdk, requireMaven } from './tools.js';

const inProject = (path: string): string => fileURLToPath(new URL(`../../${path}`, import.meta.url));

const PROJECT = inProject('plugin/kestra/java');
const WORK = inProject('build/kestra');
const JAR = 'build/rowferry-kestra.jar';

function generate(): void {
  const taskTypes = [...CATALOG.map(({ name }) => name), 'Request'];
  const files = {
    ...Object.fromEntries(CATALOG.map((job) => [`java/io/rowferry/${job.name}.java`, taskClass(job)])),
    'java/io/rowferry/Conventions.java': conventionsClass(),
    'resources/META-INF/services/io.kestra.core.models.Plugin': taskTypes
      .map((name) => `io.rowferry.${name}\n`)
      .join(''),
    // Kestra looks for a task's icon under the name of its package.
    'resources/icons/io.rowferry.svg': readFileSync(join(PROJECT, 'src/main/resources/icons/plugin-icon.svg')),
  };
  for (const [name, content] of Object.entries(files)) {
    const path = join(WORK, 'generated', name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
  }
}

function build(): number {
  // A JVM that lives for seconds gains nothing from the optimizing compiler.
  const MAVEN_OPTS = `-XX:TieredStopAtLevel=1 -XX:+UseSerialGC ${process.env.MAVEN_OPTS ?? ''}`;
  const env = { ...process.env, JAVA_HOME: requireJdk(), MAVEN_OPTS };
  requireMaven(env);
  for (const product of [WORK, inProject(JAR)]) rmSync(product, { recursive: true, force: true });
  generate();
  const { version } = JSON.parse(readFileSync(inProject('package.json'), 'utf8')) as { version: string };
  // The plugin is tested on Kestra's engine, so these goals stand for the phase `package` without Maven's tests.
  const goals = ['compile', 'jar:jar'];
  const args = ['--batch-mode', '--quiet', `-Drevision=${version}`, ...process.argv.slice(2), ...goals];
  const { status } = spawnSync('mvn', args, { cwd: PROJECT, env, stdio: 'inherit' });
  if (status === 0) console.log(`Wrote ${JAR}`);
  return status ?? 1;
}

try {
  process.exitCode = build();
} catch (error) {
  if (!(error instanceof MissingTool)) throw error;
  console.error(error.message);
  process.exitCode = 1;
}
