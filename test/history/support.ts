import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { flattened, type RunRecord, type TableRecord } from '../../plugin/run/run-record.js';
import { type Fields, flowFile, folderWith, startFlow } from '../flows/support.js';
import { rowferry, type Run, type Running } from '../support/index.js';

export type Listed = RunRecord & { readRows: number; changedRows: number; rejectedRows: number };

/** A flow with a state folder of its own. */
export class KeptFlow {
  readonly file: string;
  readonly state = folderWith();
  readonly env: Record<string, string>;

  constructor(flow: Fields, beside: Record<string, string> = {}, env: Record<string, string> = {}) {
    this.file = flowFile(flow, beside);
    this.env = { XDG_STATE_HOME: this.state, ...env };
  }

  start(...args: string[]): Running {
    return startFlow(this.file, args, this.env);
  }

  async run(code: number, ...args: string[]): Promise<Run> {
    return (await this.start(...args).done).expectExit(code);
  }

  history(...args: string[]): Promise<Run> {
    return rowferry(['flow', 'history', this.file, ...args], { env: this.env });
  }

  /** The newest first. */
  async runs(...args: string[]): Promise<Listed[]> {
    const { stdout } = (await this.history(...args, '--logformat', 'json')).expectExit(0);
    return stdout.match(/.+/g)?.map((line) => JSON.parse(line)) ?? [];
  }

  async states(): Promise<string[]> {
    return (await this.runs()).map(({ state }) => state);
  }

  async untilStates(...states: string[]): Promise<void> {
    await expect.poll(() => this.states(), { timeout: 60_000, interval: 200 }).toEqual(states);
  }

  /** The tables of the last run, by `TASK:TABLE`. */
  async tables(): Promise<Record<string, TableRecord>> {
    const tasks = flattened((await this.runs()).at(0)?.tasks ?? []);
    return Object.fromEntries(
      tasks.flatMap(({ label, tables }) => tables.map((table) => [`${label}:${table.name}`, table])),
    );
  }

  /** The paths of the stored records, the oldest first. */
  records(): string[] {
    const folder = join(this.state, 'rowferry/runs/tests~test');
    return readdirSync(folder)
      .sort()
      .map((name) => join(folder, name));
  }
}

/** A table's state, route, and rows read, inserted, updated, deleted and rejected. A dash stands for none. */
export function inBrief(tables: Record<string, TableRecord>): Record<string, string> {
  const brief = (t: TableRecord) =>
    [t.state, t.route, t.readRows, t.insertedRows, t.updatedRows, t.deletedRows, t.rejectedRows]
      .map((cell) => cell ?? '-')
      .join(' ');
  return Object.fromEntries(Object.entries(tables).map(([name, table]) => [name, brief(table)]));
}
