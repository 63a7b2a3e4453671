import { setTimeout as sleep } from 'node:timers/promises';
import type { Dialect, TableName, Target } from '../engines/engine.js';
import { displayName, inCase, matchHeading, matchName } from '../engines/names.js';
import { Failure, ServerRefusal } from '../errors.js';
import type { TransferJob } from '../job/transfer.js';
import type { Column } from '../types/column.js';
import type { Context } from './plan.js';
import { inScope } from './scope.js';
import { openTarget } from './session-pool.js';
import type { SourcePlan } from './source-plan.js';
import { wantedColumns } from './target-plan.js';

/* Columns that the source has gained. */

/** A waiting ALTER makes every new reader wait behind it, so its lock is asked for in short tries. */
const TRY_MS = 500;

export interface Drift {
  columns: Column[];
  statements: string[];
}

/** A new column takes NULL, since the older rows have no value for it. */
export async function additionsFor(
  { session, dialect }: { session: Target; dialect: Dialect },
  table: TableName,
  wanted: Column[],
): Promise<string[]> {
  const plain = wanted.map((column) => ({ ...column, nullable: true, counter: undefined, generated: false }));
  return (await session.designColumns(plain, [])).map(
    ({ name, native }) =>
      `ALTER TABLE ${dialect.table(table)} ${dialect.addColumn?.(dialect.quote(name), native) ?? `ADD ${dialect.quote(name)} ${native}`}`,
  );
}

export async function findDrift(
  { target }: Context,
  job: TransferJob,
  { table, existing }: { table: TableName; existing: Column[] },
  source: SourcePlan,
): Promise<Drift | undefined> {
  const match = source.files?.named ? matchHeading : matchName;
  const all = source.selection.columns;
  const columns = all.filter(({ name }) => !match(job.renamed?.get(name) ?? name, existing, (column) => column.name));
  // By position names do not count, unless they show that the source is the target with more columns.
  const isWider = all.length - columns.length === existing.length;
  if (columns.length === 0 || columns.length === all.length || (job.mapMethod !== 'Name' && !isWider)) return undefined;
  const names = columns.map(({ name }) => inCase(name, job.nameCase));
  const wanted = wantedColumns({ ...source, selection: { ...source.selection, columns } }, names, {
    ...job,
    allow: [],
  });
  return { columns, statements: await additionsFor(target, table, wanted) };
}

export function driftFailure({ columns, statements }: Drift, table: TableName): Failure {
  return new Failure(
    `The source has columns that are not in the target ${displayName(table)}: ${columns.map(({ name }) => name).join(', ')}. ` +
      `Use --addcolumns, or --excludecolumns, or run: ${statements.join('; ')}`,
  );
}

/** Commits, on a connection of its own. */
export async function addColumns(
  { target: { access }, scope, log }: Pick<Context, 'scope' | 'log'> & { target: Pick<Context['target'], 'access'> },
  statements: string[],
): Promise<void> {
  const deadline = performance.now() + access.lockMs;
  for (const statement of statements) {
    for (let done = false; !done;) {
      try {
        await inScope(scope.run.signal, async (brief) => {
          const session = await brief.own(
            openTarget({ ...access, lockMs: Math.min(TRY_MS, access.lockMs) }, brief.run),
          );
          await session.execute([statement]);
          await session.commit();
        });
        done = true;
      } catch (error) {
        const isBusy = error instanceof ServerRefusal && error.message.includes('--locktimeout');
        if (!isBusy || performance.now() > deadline) throw error;
        await sleep(TRY_MS);
      }
    }
    log.info(`Added a column : ${statement}`);
  }
}
