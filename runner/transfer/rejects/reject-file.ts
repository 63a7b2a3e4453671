import { appendFileSync, existsSync, mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, format, parse } from 'node:path';
import { Failure, messageOf } from '../../errors.js';
import type { Log } from '../../log/index.js';
import { pathsOf, type Reject, type SourcePlan } from '../../read/index.js';
import type { RejectsSpec } from '../spec.js';

/** A spreadsheet would run a cell that starts like a formula. */
const cell = (text: string): string => `"${text.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;

/** Puts `part` before the file's extension. */
function pathOfPart(path: string, part: string): string {
  const { dir, name, ext } = parse(path);
  return format({ dir, name: `${name}.${part}`, ext });
}

/** A file may have several paths, through links or on a file system that ignores letter case. */
function isSameFile(one: string, other: string): boolean {
  const [a, b] = [one, other].map((path) => (existsSync(path) ? statSync(path, { bigint: true }) : undefined));
  return a !== undefined && a.dev === b?.dev && a.ino === b.ino;
}

/** The file of one table's rejected rows. Each rejected row is on the disk before the good rows are published. */
export class RejectFile {
  count = 0;
  readonly path: string;
  readonly #isCsv: boolean;
  #first: string | undefined;

  /** Each of several tables has a file of its own, and so does a process that gives a `part`, such as one shard. */
  constructor(
    private readonly spec: RejectsSpec,
    private readonly source: SourcePlan,
    private readonly log: Log,
    part = spec.perTable ? encodeURIComponent(source.label) : undefined,
  ) {
    this.path = part ? pathOfPart(spec.path, part) : spec.path;
    this.#isCsv = /\.csv$/i.test(this.path);
    if (pathsOf(source).some((path) => isSameFile(path, this.path)))
      throw new Failure('USAGE', `--rejects ${this.path} is among the files that are read. Put it elsewhere.`);
    this.#write(() => {
      mkdirSync(dirname(this.path), { recursive: true });
      writeFileSync(this.path, '');
      // Where there are many files, only those that get rows should be left.
      if (part) rmSync(this.path);
    });
  }

  #write(write: () => void): void {
    try {
      write();
    } catch (error) {
      throw new Failure(
        'CONFIGURATION',
        `Cannot write --rejects ${this.path}: ${messageOf(error)}. Check the path, its rights and the free space.`,
        {},
        { cause: error },
      );
    }
  }

  #lineOf({ reason, row }: Reject): string {
    const { label: table } = this.source;
    const said = this.log.redactor.mask(reason);
    return this.#isCsv
      ? `${[table, said, JSON.stringify(row)].map(cell).join()}\r\n`
      : `${JSON.stringify({ table, reason: said, row })}\n`;
  }

  hasRoomFor(more: number): boolean {
    return this.count + more <= this.spec.limit;
  }

  /** Writes the rows to the file, and fails once there are more than the limit. */
  add(rejects: Reject[]): void {
    if (rejects.length === 0) return;
    const header = this.#isCsv && this.count === 0 ? 'table,reason,row\r\n' : '';
    this.#write(() =>
      appendFileSync(this.path, header + rejects.map((reject) => this.#lineOf(reject)).join(''), { flush: true }),
    );
    this.count += rejects.length;
    this.#first ??= rejects[0].reason;
    if (this.hasRoomFor(0)) return;
    throw new Failure(
      'TOO_MANY_REJECTS',
      `More than ${this.spec.limit} rows were rejected (--maxerrors), so nothing was published. Those so far are in ${this.path}. The first: ${this.#first}`,
      { side: 'source', table: this.source.label },
    );
  }
}
