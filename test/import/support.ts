import { mkdirSync, mkdtempSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { devNull, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll } from 'vitest';
import { type COMMANDS, impliedCommand } from '../../runner/cli/commands.js';
import { readFlags } from '../../runner/cli/flags.js';
import { Failure } from '../../runner/errors.js';
import { Log } from '../../runner/log/log.js';
import { type Cell, Database, type Flags, postgres, serverUrl } from '../support/index.js';

const nowhere = openSync(devNull, 'w');

export const quietLog = (): Log => Log.to(nowhere);

/** Runs a command inside this process, which spares each of many small cases the start of Node and DuckDB. */
export async function run(flags: Flags): Promise<void> {
  const args = Object.entries(flags).flatMap(([name, value]) => (value === undefined ? [] : `--${name}=${value}`));
  const command: (typeof COMMANDS)[0] = impliedCommand(args);
  await command.parse(readFlags(command, args, {})).run(quietLog(), new AbortController().signal);
}

/** The message of a run that must fail, and fail in words meant for the user. */
export async function failure(running: Promise<unknown>): Promise<string> {
  const error = await running.then(
    (result) => new Error(`Expected a failure, but got ${JSON.stringify(result)}`),
    (thrown: Error) => thrown,
  );
  if (!(error instanceof Failure)) throw error;
  return error.message;
}

type Content = string | Uint8Array;

/** A folder and a PostgreSQL database for the tests of one file. */
export function workbench() {
  const root = mkdtempSync(join(tmpdir(), 'rowferry-import-test-'));
  let count = 0;
  const bench = {
    database: undefined as unknown as Database,
    /** A new folder that holds these files. */
    folder(files: Record<string, Content> = {}): string {
      const folder = join(root, String(count++));
      mkdirSync(folder);
      for (const [name, content] of Object.entries(files)) {
        mkdirSync(dirname(join(folder, name)), { recursive: true });
        writeFileSync(join(folder, name), content);
      }
      return folder;
    },
    file: (content: Content, name = 'items.csv') => join(bench.folder({ [name]: content }), name),
    /** Imports into a new table `items` with these columns, or with none into one that the import creates. */
    async load(source: string, columns?: string, flags: Flags = {}): Promise<Cell[][]> {
      const { database } = bench;
      await database.run(`DROP TABLE IF EXISTS items${columns ? `; CREATE TABLE items (${columns})` : ''}`);
      await run({
        source,
        target: database.url,
        targettable: 'items',
        loadmode: columns ? 'Append' : 'Create',
        // One writer keeps the rows in the file's order.
        degree: 1,
        ...flags,
      });
      return database.rows('SELECT * FROM items ORDER BY ctid');
    },
    csv: (content: Content, columns?: string, flags?: Flags) => bench.load(bench.file(content), columns, flags),
    async types(): Promise<Record<string, string>> {
      return Object.fromEntries((await bench.database.columns('items')).map(({ name, type }) => [name, type]));
    },
  };
  beforeAll(async () => void (bench.database = await Database.create(postgres, serverUrl(postgres))));
  afterAll(async () => {
    rmSync(root, { recursive: true });
    await bench.database.drop();
  });
  return bench;
}
