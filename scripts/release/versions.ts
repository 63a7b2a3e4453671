import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const output = (program: string, ...args: string[]): string =>
  execFileSync(program, args, { encoding: 'utf8', stdio: ['ignore', 'pipe', 'ignore'] });

const versionInJson = (text: string): string | undefined => (JSON.parse(text) as { version?: string }).version;

/** Each reader opens what would be published, and does not trust its name. */
function readers(project: string): Record<string, () => string | undefined> {
  const read = (name: string): string => readFileSync(join(project, name), 'utf8');
  const built = (ending: string): string => {
    const names = readdirSync(join(project, 'build')).filter((name) => name.endsWith(ending));
    if (names.length !== 1) throw new Error(`build/ holds ${names.length} ${ending} files, and not one`);
    return join(project, 'build', names[0]);
  };
  return {
    'package.json': () => versionInJson(read('package.json')),
    'package-lock.json': () => versionInJson(read('package-lock.json')),
    "CHANGELOG.md's first section": () => /^## (.*)/m.exec(read('CHANGELOG.md'))?.[1],
    'The npm package': () => versionInJson(output('tar', '-xzOf', built('.tgz'), 'package/package.json')),
    'The JAR': () =>
      /^X-Kestra-Version: (\S+)/m.exec(output('unzip', '-p', built('.jar'), 'META-INF/MANIFEST.MF'))?.[1],
    'The wheel': () => /^Version: (\S+)/m.exec(output('unzip', '-p', built('.whl'), '*.dist-info/METADATA'))?.[1],
  };
}

/** Names whatever in the project or its build/ folder has another version than the tag. */
export function versionProblems(project: string, tag: string): string[] {
  return Object.entries(readers(project)).flatMap(([what, read]) => {
    try {
      const version = read();
      return `v${version}` === tag ? [] : `${what} has ${version ?? 'no version'}, but the tag is ${tag}.`;
    } catch (error) {
      return `${what} cannot be read: ${(error as Error).message}`;
    }
  });
}
