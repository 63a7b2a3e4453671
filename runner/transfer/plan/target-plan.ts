import type { Source, TableName, Target, TargetTable, WireFormat } from '../../engines/api/index.js';
import { Failure, quoted } from '../../errors.js';
import { allowedKinds, type AllowedLosses, type ColumnPair, type SourcePlan, type SqlPlan } from '../../read/index.js';
import {
  absenceOf,
  displayName,
  findTable,
  hasTable,
  inCase,
  isSameTable,
  qualify,
  requireSchema,
} from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import { aboutTarget } from '../failures.js';
import type { TargetClaim, TargetPlan } from '../model.js';
import type { TransferSpec } from '../spec.js';
import { chosenTypesOf, withChosenTypes } from './chosen-columns.js';
import { planGeneratedCheck } from './generated-plan.js';
import { loadablePairs, pairColumns, withAllowances } from './mapping.js';
import { refuseUnfilled } from './missing-columns.js';

/** The source, as far as the target's name depends on it. Only a table of a SQL source has a `stored` form. */
export interface NamedSource {
  label: string;
  name?: string;
  stored?: { session: Source; table: TableName };
}

export function inSqlSource(session: Source, { label, table }: Pick<SqlPlan, 'label' | 'table'>): NamedSource {
  return { label, stored: table && { session, table } };
}

/** The table's real name if it exists, or else the name that it would be created under. */
export async function locateTarget(
  target: Target,
  { label, name: suggested, stored }: NamedSource,
  { read, write }: TransferSpec,
): Promise<TableName> {
  const sourceName = stored?.table.name ?? read.table ?? suggested;
  if (!write.table && !sourceName)
    throw new Failure('USAGE', `${label} suggests no name for a table. Add --targettable.`);
  const { schema, name } = write.table
    ? await qualify(target, { schema: write.schema, table: write.table }, 'target')
    : {
        schema: write.schema && (await requireSchema(target, write.schema, 'target')),
        name: sourceName!,
      };
  const wanted = inCase(name, write.nameCase);
  let found = await findTable(target, wanted, schema || undefined);
  if (found && found.name !== wanted && stored && !write.table) {
    // With `Orders` and `orders` in the source, the one must not replace the copy of the other.
    const siblings = await stored.session.findTables(name, stored.table.schema);
    if (siblings.some((sibling) => sibling.name === found?.name && sibling.name !== name)) found = undefined;
  }
  const table = found ?? { schema: schema || (await requireSchema(target, undefined, 'target')), name: wanted };
  if (stored && isSameTable(stored.table, table) && (await target.sees(stored.session.tag))) {
    throw new Failure(
      'SAME_SOURCE_AND_TARGET',
      `The source and the target are the same table, ${displayName(table)}. Check --target and --targettable.`,
      aboutTarget(table),
    );
  }
  return table;
}

/**
 * The source's columns as a new table should have them, under the given names. A check counts every loss as if it were
 * allowed.
 */
export function wantedColumns(source: SourcePlan, names: string[], losses: AllowedLosses, isCheck = false): Column[] {
  const { columns } = source.selection;
  const allowed = allowedKinds(
    columns.map(({ name }, i) => [name, names[i]]),
    losses,
  );
  const mayBecomeNull = ({ name, type, counter }: Column, i: number): boolean => {
    const dated = type.kind === 'date' || type.kind === 'timestamp';
    const ranged = dated || type.kind === 'decimal' || type.kind === 'float';
    const nulling = isCheck || (dated && allowed[i].includes('zerodate')) || allowed[i].includes('outofrange');
    const emptied =
      (type.kind === 'text' || type.kind === 'binary' || type.kind === 'bits') && allowed[i].includes('empty');
    return ((ranged && nulling) || emptied) && counter === undefined && !source.primaryKey.includes(name);
  };
  return columns.map((column, i) => ({
    ...column,
    type: column.holds ?? column.type,
    name: names[i],
    // An identity column cannot hold NULL, and some servers would put the next id in its place.
    counter: column.nullable ? undefined : column.counter,
    nullable: column.nullable || mayBecomeNull(column, i),
  }));
}

async function designPairs(
  claim: TargetClaim,
  table: TableName,
  source: SourcePlan,
): Promise<Omit<ColumnPair, 'allowed'>[]> {
  const { target, spec } = claim;
  const { read, write, run } = spec;
  const { columns } = source.selection;
  const names = columns.map(({ name }) => inCase(name, write.nameCase));
  const clash = names.find((name, i) => names.indexOf(name) < i);
  if (clash)
    throw new Failure(
      'INVALID_NAME',
      `With --namecase ${write.nameCase}, two columns would be named ${quoted(clash)}. Use --namecase keep.`,
      aboutTarget(table, { column: clash }),
    );
  const designed = await target.designColumns(
    wantedColumns(source, names, read.losses, run.purpose === 'check'),
    source.primaryKey.map((name) => inCase(name, write.nameCase)),
  );
  const created = await withChosenTypes(claim, table, designed, chosenTypesOf(spec, source, table, columns));
  return columns.map((from, i) => ({ from, to: created[i] }));
}

/** Whether the table exists, which is asked unless it is `known`. Fails if it does not, and is not to be created. */
export async function targetExists(
  target: Target,
  table: TableName,
  { read, write }: TransferSpec,
  known?: boolean,
): Promise<boolean> {
  const exists = known ?? (await hasTable(target, table));
  if (exists || write.mode === 'Create') return exists;
  const way = write.mode === 'Merge' || read.watermark ? 'load it once with' : 'use';
  throw new Failure(
    'NOT_FOUND',
    `The target table ${await absenceOf(target, table)} Check the name and the account's rights, or ${way} --loadmode Create.`,
    aboutTarget(table),
  );
}

/** Rows that are `decoded` may need another format than they would pass through in. */
export function formatFor(target: Target, pairs: ColumnPair[], decoded: boolean): WireFormat {
  // Without its engine, no column passes for one of the target's own.
  const from = pairs.map(({ from }) => (decoded ? { ...from, engine: '' } : from));
  return target.chooseFormat(
    from,
    pairs.map(({ to }) => to),
  );
}

/** Checks the table and its columns, or designs those of one that does not exist. */
export async function planTarget(
  claim: TargetClaim,
  { table, existing: described }: { table: TableName; existing?: TargetTable },
  source: SourcePlan,
): Promise<TargetPlan> {
  const { target, spec } = claim;
  const { read, write } = spec;
  if (described?.columns.length === 0)
    throw new Failure(
      'NOTHING_SELECTED',
      `The target table ${displayName(table)} has no columns. Add them, or drop it and use --loadmode Create.`,
      aboutTarget(table),
    );
  const existing = described && { ...described, ...(await target.hazards(table)) };
  const mapped = existing ? pairColumns(source, existing.columns, write) : await designPairs(claim, table, source);
  const all = withAllowances(mapped, read.losses);
  const pairs = loadablePairs(all);
  refuseUnfilled({ existing, pairs }, write.mode);
  const generated =
    existing && planGeneratedCheck(all, existing.columns, write.suggestedFlags?.includes('--excludecolumns') ?? false);
  const format = formatFor(target, pairs, write.rejects !== undefined || generated !== undefined);
  // Equal rows must give equal hashes, which bytes that depend on a server's settings do not.
  const mustDecode = format.varies && (write.verify || write.checksum);
  return {
    table,
    existing,
    primaryKey: source.primaryKey.map((name) => inCase(name, write.nameCase)),
    pairs,
    columns: pairs.map(({ to }) => to),
    generated,
    format: mustDecode ? { ...format, raw: false } : format,
  };
}
