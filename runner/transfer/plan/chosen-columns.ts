import { beginIfTransactional, type TableName } from '../../engines/api/index.js';
import { Failure, messageOf, quoted, ServerRefusal } from '../../errors.js';
import type { Log } from '../../log/index.js';
import { type SourcePlan, sqlPlanOf } from '../../read/index.js';
import { chosenType, refuseUnknownColumns, type TableNames } from '../../schemas/index.js';
import { displayName } from '../../sql/index.js';
import { newWorkTable } from '../../state/index.js';
import type { Column } from '../../types/index.js';
import { aboutTarget } from '../failures.js';
import type { TargetClaim } from '../model.js';
import { aside } from '../side-sessions.js';
import type { TransferSpec } from '../spec.js';

/* New columns whose types the user has chosen. */

export const namesOfSourceTable = (table: TableName): TableNames => [table.name, displayName(table)];

/** A query or a file is known by the name of its target. A list that several tables share has to name the table. */
function namesOf({ write }: TransferSpec, source: SourcePlan, target: TableName): TableNames {
  const table = sqlPlanOf(source)?.table;
  const suggested = source.kind === 'rows' ? source.name : undefined;
  const names = table ? namesOfSourceTable(table) : [...namesOfSourceTable(target), suggested ?? []].flat();
  return write.types?.isShared ? names : [...names, ''];
}

/** The type that was chosen for each of some source columns, or undefined for one that gets the usual type. */
export function chosenTypesOf(
  spec: TransferSpec,
  source: SourcePlan,
  target: TableName,
  columns: Column[],
): (string | undefined)[] {
  const { types } = spec.write;
  return columns.map((column) => types && chosenType(types, namesOf(spec, source, target), column));
}

export function warnOfIdleTypes(log: Log): void {
  log.warn('--columntype and --typemap have no effect, as no table is created. Drop it in the target first');
}

/** Fails if an entry names no column. Entries that several tables share are checked before any of those is loaded. */
export function checkChosenColumns(spec: TransferSpec, source: SourcePlan, table: TableName): void {
  const { types } = spec.write;
  if (types && !types.isShared)
    refuseUnknownColumns(types, [{ names: namesOf(spec, source, table), columns: source.selection.columns }]);
}

const typesIn = (columns: Column[]): string => [...new Set(columns.map(({ native }) => native))].join(', ');

/**
 * Only the server knows which values a type holds, and it tells that only of a table's columns. So an empty table is
 * made, described and dropped. It is named as a work table, so the next run drops it if this one is killed in between.
 */
function describeThroughTable(claim: TargetClaim, table: TableName, columns: Column[]): Promise<Column[]> {
  const probe = newWorkTable(table, table.schema);
  return aside(claim, async (session) => {
    if (session.transactionalDdl) await beginIfTransactional(session);
    await session.execute(session.planNewTable(table, probe, columns, []).create);
    try {
      return (await session.describeTable(probe)).columns;
    } finally {
      // Where DDL is transactional, closing the session rolls the table back.
      if (!session.transactionalDdl) await session.execute([claim.dialect.dropTable(probe)]);
    }
  });
}

/** A check may only make a table that is rolled back. It has to stop if it cannot, since it would check nothing. */
async function describeForCheck(claim: TargetClaim, table: TableName, columns: Column[]): Promise<Column[]> {
  const refuse = (cause?: unknown): never => {
    throw new Failure(
      'UNSUPPORTED',
      `--check writes nothing, so it cannot ask this target which values ${typesIn(columns)} can hold. ` +
        `${cause ? `${messageOf(cause)} ` : ''}Create the table first, by a load with --where "1 = 0", and then check.`,
      aboutTarget(table),
      { cause },
    );
  };
  if (!claim.target.transactionalDdl) refuse();
  return describeThroughTable(claim, table, columns).catch((error: unknown) => {
    if (!(error instanceof ServerRefusal)) throw error;
    return refuse(error);
  });
}

/** A dry run reads no values and only shows the types, so it gets no description. */
async function describeChosen(claim: TargetClaim, table: TableName, columns: Column[]): Promise<Column[] | undefined> {
  const { purpose } = claim.spec.run;
  if (purpose === 'check') return describeForCheck(claim, table, columns);
  if (purpose === 'dry-run') return undefined;
  const grant = await claim.target.missingGrantToCreate(table.schema);
  if (grant)
    throw new Failure('PERMISSION_DENIED', `The target account lacks rights. Run: ${grant}`, aboutTarget(table));
  return describeThroughTable(claim, table, columns).catch((error: unknown) => {
    if (!(error instanceof ServerRefusal)) throw error;
    const flags = `--columntype and --typemap (${typesIn(columns)})`;
    throw error.reworded(
      `Cannot create ${displayName(table)} with the types of ${flags}. ${error.message}`,
      aboutTarget(table),
    );
  });
}

/** The table is made with the type that the server describes, which would leave out a default or a counter. */
function refuseDefaults(table: TableName, chosen: Column[]): void {
  const column = chosen.find(({ native }) =>
    /\b(default|(small|big)?serial\d?|auto_increment|identity|generated)\b/i.test(native),
  );
  if (!column) return;
  throw new Failure(
    'USAGE',
    `${quoted(column.native)} is more than a type, and a transfer creates no defaults. Give only the type of ${quoted(column.name)}, or create the table first.`,
    aboutTarget(table, { column: column.name }),
  );
}

/** Gives the columns of a new table the chosen types, with all that the checks of their values need to know. */
export async function withChosenTypes(
  claim: TargetClaim,
  table: TableName,
  designed: Column[],
  natives: (string | undefined)[],
): Promise<Column[]> {
  const isChosen = (i: number): boolean => natives[i] !== undefined && natives[i] !== designed[i].native;
  const typed = designed.map((column, i) =>
    isChosen(i) ? { ...column, native: natives[i] ?? column.native, collation: undefined, counter: undefined } : column,
  );
  const chosen = typed.filter((_, i) => isChosen(i));
  if (chosen.length === 0) return designed;
  refuseDefaults(table, chosen);
  const described = await describeChosen(claim, table, chosen);
  if (!described) return typed;
  return typed.map((column, i) => {
    if (!isChosen(i)) return column;
    const found = described[chosen.indexOf(column)];
    return { ...found, name: column.name, counter: found.type.kind === 'integer' ? designed[i].counter : undefined };
  });
}
