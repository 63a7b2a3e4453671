import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import { flattened, isUnderWay, type RunRecord, runRecord } from '../run/run-record.js';
import { isAlive, type Owner, ownerSchema } from './owner.js';

/** Raise this when a reader of the earlier format would misread the new one. */
const FORMAT = 1;

const storedRun = z.object({ savedAt: runRecord.shape.startedAt, owner: ownerSchema, run: runRecord });

type StoredRun = z.infer<typeof storedRun>;

const DIED = 'Its process ended without recording a result, as after SIGKILL or a loss of power.';

export function encodeRun(run: RunRecord, owner: Owner): string {
  return `${JSON.stringify({ format: FORMAT, savedAt: Date.now(), owner, run })}\n`;
}

function decode(text: string): StoredRun {
  let format: unknown;
  try {
    const data = JSON.parse(text) as { format?: unknown };
    format = data.format;
    if (format === FORMAT) return storedRun.parse(data);
  } catch {
    // What is wrong with a damaged file is of no use to anyone.
  }
  throw new Error(
    typeof format === 'number' && format > FORMAT
      ? 'It was written by a newer release. Upgrade rowferry to read it.'
      : 'It is damaged. Delete it to end this warning.',
  );
}

/** What was under way ends when the process was last heard of. A table may have been committed after that. */
function asKilled({ run, savedAt }: StoredRun): RunRecord {
  for (const task of flattened(run.tasks)) {
    if (isUnderWay(task)) Object.assign(task, { state: 'KILLED', endedAt: savedAt });
    for (const table of task.tables.filter(isUnderWay))
      Object.assign(table, { state: 'unknown', endedAt: table.startedAt && savedAt, estimatedRows: undefined });
  }
  return { ...run, state: 'KILLED', cause: DIED, endedAt: savedAt };
}

export async function readRun(path: string): Promise<RunRecord> {
  const read = async (): Promise<StoredRun> => decode(await readFile(path, 'utf8'));
  const { run, owner, savedAt } = await read();
  if (!isUnderWay(run) || isAlive(owner, savedAt)) return run;
  // The process may have saved its result and ended since the file was read.
  const last = await read();
  return isUnderWay(last.run) ? asKilled(last) : last.run;
}
