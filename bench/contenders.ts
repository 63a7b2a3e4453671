import type { Database } from '../test/support/database.js';
import { MAIN } from '../test/support/rowferry.js';
import type { Load } from './loads.js';

/** A database, or the path of a file. */
export type End = Database | string;

export interface Job<Source = Database, Target = Database> {
  source: Source;
  target: Target;
  load: Load;
  /** A directory that is removed after the run. */
  scratch: string;
}

export interface Contender<Work = Job> {
  name: string;
  /** Programs that must be installed. */
  needs?: string[];
  /** Why it cannot run. */
  problem?: string;
  /** The most that rowferry's time may be, as a multiple of this one's, where it need not be ahead. */
  goal?: number;
  /** It gathers the target's statistics by itself. */
  analyzes?: boolean;
  command(job: Work): string[];
}

export const isFile = (end: End) => typeof end === 'string';

type Located = { url: string } | string;

export function rowferryCommand(name: string, ends: { source: Located; target: Located }, ...flags: string[]) {
  const [source, target] = [ends.source, ends.target].map((end) => (typeof end === 'string' ? end : end.url));
  const into = name === 'export' ? '--fileoutput' : '--target';
  return [process.execPath, MAIN, name, '--source', source, into, target, ...flags];
}

export const rowferry: Contender<Job<End, End>> = {
  name: 'rowferry',
  analyzes: true,
  command: (job) =>
    rowferryCommand(
      isFile(job.target) ? 'export' : 'transfer',
      job,
      ...[isFile(job.source) ? '--targettable' : '--sourcetable', job.load.shape.table],
      ...(job.load.replaces ? ['--loadmode', 'Truncate'] : []),
    ),
};

/** Another build of rowferry, which runs the same command. `main` is its `dist/bin/rowferry.js`. */
export function baselineAt(main: string): Contender<Job<End, End>> {
  return { ...rowferry, name: 'Baseline build', command: (job) => rowferry.command(job).with(1, main) };
}
