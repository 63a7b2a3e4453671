import { addressOf } from '../../connection/endpoint.js';
import type { TableName } from '../../engines/api/catalog.js';
import type { ForeignKey } from '../../engines/api/foreign-key.js';
import { Failure, quoted, shorten } from '../../errors.js';
import type { SourcePlan } from '../../read/source-plan.js';
import { openReadable } from '../../runtime/connected.js';
import { allKeysTo, keysAround } from '../../schemas/keys.js';
import { displayName, isSameTable, matchName } from '../../sql/names.js';
import { A_QUERY } from '../../state/marks.js';
import type { Column } from '../../types/column.js';
import type { Context } from './table-plan.js';
import type { TargetPlan } from './target-plan.js';

/** How staged rows are told from the target's own, in a merge or an append with a watermark. All are target columns. */
export interface Increment {
  /** Empty where rows can only be compared whole. */
  key: Column[];
  /** Then these are compared. */
  compared: Column[];
  watermark?: Column;
  /** The source, as a mark names it. */
  origin: string;
  /** The key takes in the source's primary key, so no two of the source's rows are versions of each other. */
  isUniqueInSource: boolean;
  /** The key is not known to be the target's primary one. */
  mayLackIndex: boolean;
  /** The foreign keys by which an update of the target would change other rows. */
  guardedKeys: ForeignKey[];
}

/** Only a reader's catalog gives it. */
async function primaryKeyOf({ target: { endpoint }, scope }: Context, table: TableName): Promise<string[]> {
  const { session: reader } = await openReadable(endpoint, scope);
  return (await reader.describeTable(table).finally(() => reader.close())).primaryKey;
}

async function keyOf(context: Context, { table, pairs }: TargetPlan): Promise<Column[]> {
  const { mergeKey, loadMode } = context.job;
  const names = mergeKey ?? (await primaryKeyOf(context, table));
  const key = names.map(
    (name) =>
      (matchName(name, pairs, ({ to }) => to.name) ?? (mergeKey && matchName(name, pairs, ({ from }) => from.name)))
        ?.to,
  );
  const absent = names.find((_, i) => !key[i]);
  if (absent === undefined && (key.length > 0 || loadMode !== 'Merge')) return [...new Set(key as Column[])];
  if (mergeKey) throw new Failure('NOT_FOUND', `--mergekey names ${quoted(absent!)}, which is not being loaded.`);
  if (loadMode !== 'Merge') return [];
  const cause = absent ? `Its key column ${quoted(absent)} is not being loaded` : 'It has no primary key';
  throw new Failure(
    'KEY_MISSING',
    `Cannot merge into ${displayName(table)}. ${cause}, so name the columns that identify a row with --mergekey.`,
  );
}

export async function refersToItself({ target }: Context, table: TableName): Promise<boolean> {
  const keys = await keysAround(target, [table]);
  return keys.some((key) => isSameTable(key.parent, table) && isSameTable(key.table, table));
}

const actsOnUpdate = ({ onUpdate }: ForeignKey): boolean => /^(CASCADE|SET)/.test(onUpdate);

function refuseCascades(context: Context, { table, existing }: TargetPlan, keys: ForeignKey[]): void {
  const { children } = existing!;
  if (children.length > 0) {
    throw new Failure(
      'AFFECTS_OTHER_TABLES',
      `--deletemissing would also delete from the inheritance children of ${displayName(table)} (${children.join(', ')}). Leave it out.`,
    );
  }
  const spreading = keys.find(
    (key) => /^(CASCADE|SET)/.test(key.onDelete) && !isSameTable(key.table, table) && !context.merged?.(key.table),
  );
  if (!spreading) return;
  throw new Failure(
    'AFFECTS_OTHER_TABLES',
    `--deletemissing would also change ${displayName(spreading.table)}, whose foreign key ${spreading.name} is ON DELETE ${spreading.onDelete}. Merge that table in the same run, or leave out --deletemissing.`,
  );
}

function originOf({ source: { endpoint, session }, log }: Context, { table, label }: SourcePlan): string {
  return shorten(log.redactor.mask(`${addressOf(endpoint)}/${session.database} ${table ? label : A_QUERY}`), 200);
}

export async function planIncrement(
  context: Context,
  source: SourcePlan,
  plan: TargetPlan,
): Promise<Increment | undefined> {
  const { job, target } = context;
  if (job.loadMode !== 'Merge' && !source.watermark) return undefined;
  const what = job.loadMode === 'Merge' ? 'Merge' : '--watermark';
  if (target.session.handover || !plan.existing!.transactional)
    throw new Failure(
      'UNSUPPORTED',
      `${what} needs transactions, which ${displayName(plan.table)} lacks. Use Append with --where, or Truncate.`,
    );
  const referring = job.loadMode === 'Merge' ? await allKeysTo(target, plan.table) : [];
  if (job.deleteMissing) refuseCascades(context, plan, referring);
  const key = await keyOf(context, plan);
  const watermark = plan.pairs.find(({ from }) => from.name === source.watermark?.label)?.to;
  if (job.loadMode === 'Append' && !watermark)
    throw new Failure(
      'INVALID_WATERMARK',
      'An Append tells new rows by their watermark, so that column has to be loaded too.',
    );
  if (key.length === 0 && !target.dialect.merging?.fingerprint) {
    throw new Failure(
      'KEY_MISSING',
      `${displayName(plan.table)} has no primary key, by which to tell the rows that are read again. Add --mergekey.`,
    );
  }
  const isInKey = (name: string): boolean => plan.pairs.some(({ from, to }) => from.name === name && key.includes(to));
  return {
    key,
    compared: key.length > 0 ? [] : plan.pairs.map(({ to }) => to),
    watermark,
    origin: originOf(context, source),
    isUniqueInSource: plan.primaryKey.length > 0 && source.primaryKey.every(isInKey),
    mayLackIndex: job.mergeKey !== undefined,
    guardedKeys: referring.filter(actsOnUpdate),
  };
}
