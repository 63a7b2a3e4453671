import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, renameSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { findJdk } from '../../../../scripts/kestra/tools.js';
import { run } from '../daemon.js';

export const KESTRA_VERSION = process.env.ROWFERRY_TEST_KESTRA_VERSION ?? '2.0.0';
/** A JVM that lives for minutes gains nothing from the optimizing compiler or a parallel collector. */
export const CHEAP_JVM = ['-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC'];

const CACHE = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'rowferry');

const here = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

/** The home of a JDK that can run Kestra. */
export const engineJdk = (): string | undefined => findJdk(25);

/** Gives the folder that `make` fills from these files. It is kept, and made again only when one of them changes. */
async function cached(name: string, files: string[], make: (folder: string) => Promise<unknown>): Promise<string> {
  const hash = createHash('sha256');
  for (const file of files) hash.update(readFileSync(file));
  const folder = join(CACHE, `kestra-${KESTRA_VERSION}-${name}-${hash.digest('hex').slice(0, 12)}`);
  if (existsSync(folder)) return folder;
  mkdirSync(CACHE, { recursive: true });
  const draft = mkdtempSync(`${folder}-`);
  await make(draft).catch((error: Error & { stdout?: string }) => {
    throw new Error(`${error.message.slice(-4000)}\n${error.stdout ?? ''}`);
  });
  renameSync(draft, folder);
  return folder;
}

/** Fetches Kestra's jars, compiles the harness against them, and gives the class path of both. */
export async function buildEngine(jdk: string): Promise<string> {
  const pom = here('pom.xml');
  const resolved = await cached('jars', [pom], (folder) => {
    const settings = [`-Dkestra.version=${KESTRA_VERSION}`, `-Dmdep.outputFile=${join(folder, 'class-path')}`];
    const env = { ...process.env, MAVEN_OPTS: [process.env.MAVEN_OPTS ?? '', ...CHEAP_JVM].join(' ') };
    return run('mvn', ['--batch-mode', '--quiet', '--file', pom, ...settings, 'dependency:build-classpath'], { env });
  });
  const jars = readFileSync(join(resolved, 'class-path'), 'utf8');
  const lombok = jars.split(delimiter).find((jar) => /lombok-[\d.]+jar$/.test(jar))!;
  const sources = ['common', 'stand-ins', `v${parseInt(KESTRA_VERSION)}`].flatMap((part) =>
    readdirSync(here(`java/${part}`)).map((name) => here(`java/${part}/${name}`)),
  );
  const classes = await cached('classes', [pom, ...sources], (folder) => {
    const options = ['-Werror', '-cp', jars, '-processorpath', lombok, '-d', folder];
    return run(join(jdk, 'bin/javac'), [...CHEAP_JVM.map((option) => `-J${option}`), ...options, ...sources]);
  });
  return [here('resources'), classes, jars].join(delimiter);
}
