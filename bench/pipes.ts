import type { Database } from '../test/support/database.js';
import type { Contender, Job } from './contenders.js';

/* The servers' own clients, joined by a pipe. They replace rows by TRUNCATE, which readers wait for. */

/** A pipe checks no value and does no more than copy bytes, so rowferry need only come close. */
const PIPE_GOAL = 1.15;

const quote = (word: string) => `'${word.replaceAll("'", "'\\''")}'`;

export function joined(operator: '|' | '&&', commands: string[][]): string[] {
  return ['bash', '-o', 'pipefail', '-c', commands.map((words) => words.map(quote).join(' ')).join(` ${operator} `)];
}

export function pipe<Work = Job>(name: string, needs: string[], ends: (job: Work) => string[][]): Contender<Work> {
  return { name, needs, goal: PIPE_GOAL, command: (job) => joined('|', ends(job)) };
}

export const psql = ({ url }: Database, ...statements: string[]) => [
  ...['psql', '--no-psqlrc', '--quiet', '--single-transaction', '--set', 'ON_ERROR_STOP=1', url],
  ...statements.flatMap((sql) => ['--command', sql]),
];

function mariadb({ url, name }: Database, ...statements: string[]): string[] {
  const { hostname, port, username, password } = new URL(url);
  const login = [`--host=${hostname}`, `--port=${port}`, `--user=${username}`, `--password=${password}`];
  const options = ['--default-character-set=utf8mb4', '--local-infile', '--quick', '--batch', '--skip-column-names'];
  return ['mariadb', '--no-defaults', ...login, ...options, name, '--execute', statements.join('; ')];
}

const emptying = ({ load }: Job) => (load.replaces ? [`TRUNCATE ${load.shape.table}`] : []);

/** `spell` gives a column of bytes as text. */
function select({ load: { shape } }: Job, spell = (column: string) => column): string {
  return `SELECT ${shape.blob ? `${shape.key}, ${spell(shape.blob)}` : '*'} FROM ${shape.table}`;
}

function copyIn(job: Job, format: string): string[] {
  const { shape, replaces = false } = job.load;
  return psql(job.target, ...emptying(job), `COPY ${shape.table} FROM STDIN (FORMAT ${format}, FREEZE ${replaces})`);
}

function loadData(job: Job, fields = ''): string[] {
  const load = `LOAD DATA LOCAL INFILE '/dev/stdin' INTO TABLE ${job.load.shape.table} CHARACTER SET binary ${fields}`;
  return mariadb(job.target, ...emptying(job), load);
}

export const mariadbToPsql = pipe('mariadb -q -B | psql', ['mariadb', 'psql'], (job) => [
  mariadb(
    job.source,
    select(job, (column) => `CONCAT('\\\\x', HEX(${column}))`),
  ),
  copyIn(job, 'text'),
]);

export const psqlToPsql = pipe('psql | psql, binary', ['psql'], (job) => [
  psql(job.source, `COPY ${job.load.shape.table} TO STDOUT (FORMAT binary)`),
  copyIn(job, 'binary'),
]);

export const psqlToMariadb = pipe('psql | mariadb', ['psql', 'mariadb'], (job) => {
  const { table, key, blob } = job.load.shape;
  const rows = blob ? `(${select(job, (column) => `encode(${column}, 'hex')`)})` : table;
  return [
    psql(job.source, `COPY ${rows} TO STDOUT`),
    loadData(job, blob && `(${key}, @hex) SET ${blob} = UNHEX(@hex)`),
  ];
});

export const mariadbToMariadb = pipe('mariadb -q -B | mariadb', ['mariadb'], (job) => [
  mariadb(job.source, select(job)),
  loadData(job),
]);
