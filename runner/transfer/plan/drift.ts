import { setTimeout as sleep } from 'node:timers/promises';
import { commitIfTransactional, type Dialect, type TableName, type Target } from '../../engines/api/index.js';
import { Failure, quoted, ServerRefusal } from '../../errors.js';
import { hasHeadings, type ReadSpec, type SourcePlan, withSelection } from '../../read/index.js';
import { inScope, openTarget } from '../../runtime/index.js';
import { displayName, inCase, looseName, matchHeading, matchName } from '../../sql/index.js';
import { type Column, isNumber } from '../../types/index.js';
import { aboutTarget } from '../failures.js';
import type { Context } from '../model.js';
import type { TransferSpec } from '../spec.js';
import { chosenTypesOf } from './chosen-columns.js';
import { wantedColumns } from './target-plan.js';

/* Columns that the source has gained, lost or renamed. */

/** A waiting ALTER makes every new reader wait behind it, so its lock is asked for in short tries. */
const TRY_MS = 500;

export interface Drift {
  columns: Column[];
  statements: string[];
}

export function additionOf(dialect: Dialect, table: TableName, { name, native }: Column): string {
  const column = dialect.quote(name);
  return `ALTER TABLE ${dialect.table(table)} ${dialect.addColumn(column, native)}`;
}

/**
 * A new column takes NULL, since the older rows have no value for it. `chosen` has the user's type for each, if any.
 */
export async function additionsFor(
  { session, dialect }: { session: Target; dialect: Dialect },
  table: TableName,
  wanted: Column[],
  chosen: (string | undefined)[] = [],
): Promise<string[]> {
  const plain = wanted.map((column) => ({ ...column, nullable: true, counter: undefined, generated: false }));
  return (await session.designColumns(plain, [])).map((column, i) =>
    additionOf(dialect, table, { ...column, native: chosen[i] ?? column.native }),
  );
}

/** The columns of one side, and those of them that the other side lacks. */
interface Side {
  columns: Column[];
  own: Column[];
}

/** How many shared columns come before one that is not shared. */
function placeOf(column: Column, { columns, own }: Side): number {
  return columns.slice(0, columns.indexOf(column)).filter((other) => !own.includes(other)).length;
}

/** A renamed column keeps its place and its kind of values. Adding it anew would leave the old one stale. */
function findRenamed(source: Side, target: Side, lost: Column[]): [old: Column, fresh: Column] | undefined {
  for (const fresh of source.own) {
    const isUntyped = fresh.type.kind === 'text' && fresh.type.dumped;
    const isAlike = ({ type }: Column): boolean =>
      isUntyped || type.kind === fresh.type.kind || (isNumber(type) && isNumber(fresh.type));
    const old = lost.find((column) => isAlike(column) && placeOf(column, target) === placeOf(fresh, source));
    if (old) return [old, fresh];
  }
}

/**
 * Whether a target column should have come from the source: the server has no value for it, and no flag leaves it out.
 */
function isExpected(
  { name, generated, hasDefault, counter }: Column,
  { columns, excludeColumns = [] }: ReadSpec,
): boolean {
  const isLeftOut = columns !== undefined || excludeColumns.some((excluded) => looseName(excluded) === looseName(name));
  return !generated && !hasDefault && counter === undefined && !isLeftOut;
}

export async function findDrift(
  { target, log }: Context,
  spec: TransferSpec,
  { table, existing }: { table: TableName; existing: Column[] },
  source: SourcePlan,
): Promise<Drift | undefined> {
  const { read, write, run } = spec;
  const match = hasHeadings(source) ? matchHeading : matchName;
  const all = source.selection.columns;
  const columns = all.filter(({ name }) => !match(write.renamed?.get(name) ?? name, existing, (column) => column.name));
  const matched = new Set(
    all.map(({ name }) => match(write.renamed?.get(name) ?? name, existing, (column) => column.name)),
  );
  const lost = existing.filter((column) => !matched.has(column) && isExpected(column, read));
  if (write.mapMethod === 'Name' && lost.length > 0 && columns.length < all.length) {
    const effect = write.mode === 'Merge' ? 'updated rows keep their old values there' : 'new rows have no value there';
    log.warn(`Missing from the source : ${lost.map(({ name }) => name).join(', ')} (${effect})`);
  }
  // When columns are matched by position their names do not count, unless they show that the source is the target with
  // more columns.
  const isWider = all.length - columns.length === existing.length;
  if (columns.length === 0 || columns.length === all.length || (write.mapMethod !== 'Name' && !isWider))
    return undefined;
  const names = columns.map(({ name }) => inCase(name, write.nameCase));
  const wanted = wantedColumns(
    withSelection(source, { columns }),
    names,
    { allowances: [], isShared: false },
    run.purpose === 'check',
  );
  const statements = await additionsFor(target, table, wanted, chosenTypesOf(spec, source, table, columns));
  const renamed = findRenamed(
    { columns: all, own: columns },
    { columns: existing, own: existing.filter((column) => !matched.has(column)) },
    lost,
  );
  if (renamed) {
    const [old, fresh] = renamed;
    throw new Failure(
      'COLUMN_MISMATCH',
      `Column ${quoted(old.name)} of the target ${displayName(table)} is missing from the source, which has the new column ${quoted(fresh.name)} in its place. ` +
        `If it was renamed, rename it in the target too. Otherwise run: ${statements[columns.indexOf(fresh)]}`,
      aboutTarget(table, { column: old.name }),
    );
  }
  return { columns, statements };
}

export function driftFailure({ columns, statements }: Drift, table: TableName): Failure {
  return new Failure(
    'COLUMN_MISMATCH',
    `The source has columns that are not in the target ${displayName(table)}: ${columns.map(({ name }) => name).join(', ')}. ` +
      `Use --addcolumns, or --excludecolumns, or run: ${statements.join('; ')}`,
    aboutTarget(table, { column: columns[0].name }),
  );
}

/** Runs each statement on a connection of its own, and commits it. */
export async function addColumns(
  {
    target: { endpoint },
    scope,
    log,
  }: Pick<Context, 'scope' | 'log'> & { target: Pick<Context['target'], 'endpoint'> },
  statements: string[],
): Promise<void> {
  const deadline = performance.now() + endpoint.lockMs;
  for (const statement of statements) {
    for (let done = false; !done;) {
      try {
        await inScope(scope.run.signal, async (brief) => {
          const session = await brief.own(
            openTarget({ ...endpoint, lockMs: Math.min(TRY_MS, endpoint.lockMs) }, brief.run),
          );
          await session.execute([statement]);
          await commitIfTransactional(session);
        });
        done = true;
      } catch (error) {
        const isBusy = error instanceof ServerRefusal && error.code === 'LOCK_TIMEOUT';
        if (!isBusy || performance.now() > deadline) throw error;
        await sleep(TRY_MS);
      }
    }
    log.info(`Added a column : ${statement}`);
  }
}
