import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { delimiter, join } from 'node:path';

const OLDEST_JAVA = 21;
const OLDEST_MAVEN = '3.6.3';
const SYSTEM_JDKS = '/usr/lib/jvm';

export class MissingTool extends Error {}

function javaVersion(home: string): number {
  if (!existsSync(join(home, 'bin/javac')) || !existsSync(join(home, 'release'))) return 0;
  return Number(/^JAVA_VERSION="(?:1\.)?(\d+)/m.exec(readFileSync(join(home, 'release'), 'utf8'))?.[1] ?? 0);
}

/** The folders that may hold a JDK: JAVA_HOME, those of each `javac` on the PATH, and the system's. */
export function jdkCandidates({ JAVA_HOME, PATH = '' } = process.env): string[] {
  const compilers = PATH.split(delimiter).map((folder) => join(folder, 'javac'));
  return [
    ...(JAVA_HOME ? [JAVA_HOME] : []),
    ...compilers.filter((path) => existsSync(path)).map((path) => join(realpathSync(path), '../..')),
    ...(existsSync(SYSTEM_JDKS) ? readdirSync(SYSTEM_JDKS).map((name) => join(SYSTEM_JDKS, name)) : []),
  ];
}

export function findJdk(oldest: number, homes = jdkCandidates()): string | undefined {
  return homes.find((home) => javaVersion(home) >= oldest);
}

export function requireJdk(homes = jdkCandidates()): string {
  const home = findJdk(OLDEST_JAVA, homes);
  if (home) return home;
  const newest = Math.max(0, ...homes.map(javaVersion));
  const found = newest > 0 ? `the newest here is ${newest}` : 'none was found';
  throw new MissingTool(
    `The Kestra plugin needs JDK ${OLDEST_JAVA} or later, and ${found}. Install one, and set JAVA_HOME to it.`,
  );
}

export function requireMaven(env: NodeJS.ProcessEnv): void {
  const { stdout } = spawnSync('mvn', ['--batch-mode', '--version'], { env, encoding: 'utf8' });
  const version = /Apache Maven ([\d.]+)/.exec(stdout ?? '')?.[1];
  if (version && version.localeCompare(OLDEST_MAVEN, 'en', { numeric: true }) >= 0) return;
  const found = version ? `this one is ${version}` : 'no mvn on the PATH runs';
  throw new MissingTool(
    `The Kestra plugin needs Maven ${OLDEST_MAVEN} or later, and ${found}. Install it, as with "apt-get install maven".`,
  );
}
