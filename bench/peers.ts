import { readdirSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { extname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Database } from '../test/support/database.js';
import { type Contender, type End, type Job, isFile } from './contenders.js';
import { joined, psql } from './pipes.js';

/* Other tools, each with the fastest settings that its manual gives and that work. None sends telemetry. */

/** A Python environment with the packages of `requirements.txt`. */
const PYTHON = process.env.ROWFERRY_BENCH_PYTHON;
const fromPython = { problem: PYTHON ? undefined : 'ROWFERRY_BENCH_PYTHON names no Python environment' };
const inPython = (program: string) => join(PYTHON!, 'bin', program);

const withVariables = (variables: Record<string, string>, ...command: string[]) => [
  'env',
  ...Object.entries(variables).map(([name, value]) => `${name}=${value}`),
  ...command,
];

const isPostgres = (end: End) => !isFile(end) && end.engine.dialect === 'postgres';
const withoutTls = (end: Database) => (isPostgres(end) ? `${end.url}?sslmode=disable` : end.url);

export function pgloaderCommand({ source, target, scratch }: Omit<Job, 'load'>, ...options: string[]): string[] {
  const file = join(scratch, 'commands.load');
  // "on error stop" lets it stream, where it would otherwise keep each batch for a retry.
  writeFileSync(
    file,
    `LOAD DATABASE FROM ${source.url} INTO ${target.url} WITH ${['on error stop', ...options].join(', ')}
     ALTER SCHEMA '${source.schema}' RENAME TO '${target.schema}';`,
  );
  return ['pgloader', '--root-dir', scratch, file];
}

/** A short queue spares its garbage collector. More readers did not make it faster on two cores. */
export const pgloader: Contender = {
  name: 'pgloader',
  needs: ['pgloader'],
  command: (job) =>
    pgloaderCommand(
      job,
      'data only',
      `prefetch rows = ${job.load.shape.blob ? 10 : 10_000}`,
      ...(job.load.replaces ? ['truncate'] : []),
    ),
};

export const pgcopydb: Contender = {
  name: 'pgcopydb',
  needs: ['pgcopydb', 'psql'],
  analyzes: true,
  command({ source, target, load, scratch }) {
    const ends = ['--source', source.url, '--target', target.url];
    const copy = ['pgcopydb', 'copy', 'table-data', ...ends, '--dir', join(scratch, 'pgcopydb')];
    return load.replaces ? joined('&&', [psql(target, `TRUNCATE ${load.shape.table}`), copy]) : copy;
  },
};

export const dlt: Contender<Job<End, End>> = {
  name: 'dlt',
  ...fromPython,
  command: ({ source, target, load }) => [
    ...[inPython('python'), fileURLToPath(new URL('dlt_peer.py', import.meta.url))],
    ...[source, target].map((end) => (isFile(end) ? end : end.url)),
    ...[load.shape.table, load.replaces ? 'replace' : 'append'],
  ],
};

export const ingestr: Contender<Job<End, End>> = {
  name: 'ingestr',
  ...fromPython,
  command({ source, target, load: { shape, replaces } }) {
    const uri = (end: End) => (isFile(end) ? `${extname(end).slice(1)}://${end}` : withoutTls(end));
    const table = (end: End) => (isFile(end) ? shape.table : `${end.schema}.${shape.table}`);
    return withVariables(
      { INGESTR_DISABLE_TELEMETRY: 'true' },
      ...[inPython('ingestr'), 'ingest', '--yes', '--progress', 'log', '--no-load-timestamp'],
      ...['--source-uri', uri(source), '--source-table', table(source)],
      ...['--dest-uri', uri(target), '--dest-table', table(target)],
      ...['--incremental-strategy', ...(replaces ? ['replace', '--primary-key', shape.key] : ['append'])],
      ...['--extract-parallelism', String(availableParallelism())],
    );
  },
};

function slingProgram(): string {
  const arch = process.arch === 'x64' ? 'amd64' : process.arch;
  const [version] = readdirSync(join(PYTHON!, 'lib'));
  return join(PYTHON!, 'lib', version, 'site-packages', `sling_linux_${arch}`, 'bin', `sling-linux-${arch}`);
}

/** Its default is to load a work table, and copy that. */
export const sling: Contender<Job<End, End>> = {
  name: 'Sling',
  ...fromPython,
  command({ source, target, load: { shape } }) {
    const url = (end: Database) => withoutTls(end).replace(/^mysql/, 'mariadb');
    const side = (end: End, connection: string, object: string) =>
      isFile(end) ? [object, `file://${end}`] : [connection, url(end), object, `${end.schema}.${shape.table}`];
    return withVariables(
      {
        SLING_DISABLE_TELEMETRY: 'true',
        SLING_DIRECT_INSERT: 'true',
        SLING_LOADED_AT_COLUMN: 'false',
      },
      ...[slingProgram(), 'run', '--mode', isFile(target) ? 'full-refresh' : 'truncate'],
      ...side(source, '--src-conn', '--src-stream'),
      ...side(target, '--tgt-conn', '--tgt-object'),
    );
  },
};
