import { addressOf } from '../../connection/index.js';
import type { ForeignKey, TableName } from '../../engines/api/index.js';
import { Failure, quoted, shorten } from '../../errors.js';
import { type SourcePlan, sqlPlanOf } from '../../read/index.js';
import { openReadable } from '../../runtime/index.js';
import { allKeysTo } from '../../schemas/index.js';
import { changesReferrers, displayName, isSameTable, matchName } from '../../sql/index.js';
import { A_QUERY } from '../../state/index.js';
import type { Column } from '../../types/index.js';
import { aboutTarget } from '../failures.js';
import type { Context, Increment, TargetPlan } from '../model.js';

/** A target's session does not describe keys, so this asks through a reader's. */
async function primaryKeyOf({ target: { endpoint }, scope }: Context, table: TableName): Promise<string[]> {
  const { session: reader } = await openReadable(endpoint, scope);
  return (await reader.describeTable(table).finally(() => reader.close())).primaryKey;
}

async function keyOf(context: Context, { table, pairs }: TargetPlan): Promise<Column[]> {
  const { mergeKey, mode } = context.spec.write;
  const names = mergeKey ?? (await primaryKeyOf(context, table));
  const key = names.map(
    (name) =>
      (matchName(name, pairs, ({ to }) => to.name) ?? (mergeKey && matchName(name, pairs, ({ from }) => from.name)))
        ?.to,
  );
  const absent = names.find((_, i) => !key[i]);
  if (absent === undefined && (key.length > 0 || mode !== 'Merge')) return [...new Set(key as Column[])];
  if (mergeKey)
    throw new Failure(
      'NOT_FOUND',
      `--mergekey names ${quoted(absent!)}, which is not being loaded.`,
      aboutTarget(table, { column: absent }),
    );
  if (mode !== 'Merge') return [];
  const cause = absent ? `Its key column ${quoted(absent)} is not being loaded` : 'It has no primary key';
  throw new Failure(
    'KEY_MISSING',
    `Cannot merge into ${displayName(table)}. ${cause}, so name the columns that identify a row with --mergekey.`,
    aboutTarget(table),
  );
}

function refuseCascades(context: Context, { table, existing }: TargetPlan, keys: ForeignKey[]): void {
  const children = existing?.children ?? [];
  if (children.length > 0) {
    throw new Failure(
      'AFFECTS_OTHER_TABLES',
      `--deletemissing would also delete from the inheritance children of ${displayName(table)} (${children.join(', ')}). Leave it out.`,
      aboutTarget(table),
    );
  }
  const spreading = keys.find(
    (key) => changesReferrers(key.onDelete) && !isSameTable(key.table, table) && !context.group?.deletesFrom(key.table),
  );
  if (!spreading) return;
  throw new Failure(
    'AFFECTS_OTHER_TABLES',
    `--deletemissing would also change ${displayName(spreading.table)}, whose foreign key ${spreading.name} is ON DELETE ${spreading.onDelete}. Merge that table in the same run, or leave out --deletemissing.`,
    aboutTarget(table),
  );
}

function originOf({ source: { endpoint, session }, log }: Context, source: SourcePlan): string {
  return shorten(
    log.redactor.mask(
      `${addressOf(endpoint)}/${session.database} ${sqlPlanOf(source)?.table ? source.label : A_QUERY}`,
    ),
    200,
  );
}

export async function planIncrement(
  context: Context,
  source: SourcePlan,
  plan: TargetPlan,
): Promise<Increment | undefined> {
  const { target } = context;
  const { write } = context.spec;
  const marked = sqlPlanOf(source)?.watermark;
  if (write.mode !== 'Merge' && !marked) return undefined;
  const what = write.mode === 'Merge' ? 'Merge' : '--watermark';
  if (!target.session.hasTransactions || !plan.existing?.transactional)
    throw new Failure(
      'UNSUPPORTED',
      `${what} needs transactions, which ${displayName(plan.table)} lacks. Use Append with --where, or Truncate.`,
      aboutTarget(plan.table),
    );
  const referring = write.mode === 'Merge' ? await allKeysTo(target, plan.table) : [];
  if (write.deleteMissing) refuseCascades(context, plan, referring);
  const key = await keyOf(context, plan);
  const watermark = plan.pairs.find(({ from }) => from.name === marked?.label)?.to;
  if (write.mode === 'Append' && !watermark)
    throw new Failure(
      'INVALID_WATERMARK',
      'An Append tells new rows by their watermark, so that column has to be loaded too.',
      aboutTarget(plan.table),
    );
  if (key.length === 0 && !target.dialect.comparisons.fingerprint) {
    throw new Failure(
      'KEY_MISSING',
      `${displayName(plan.table)} has no primary key, by which to tell the rows that are read again. Add --mergekey.`,
      aboutTarget(plan.table),
    );
  }
  const isInKey = (name: string): boolean => plan.pairs.some(({ from, to }) => from.name === name && key.includes(to));
  return {
    key,
    compared: key.length > 0 ? [] : plan.columns,
    watermark,
    origin: originOf(context, source),
    isUniqueInSource: plan.primaryKey.length > 0 && source.primaryKey.every(isInKey),
    mayLackIndex: write.mergeKey !== undefined,
    guardedKeys: referring.filter(({ onUpdate }) => changesReferrers(onUpdate)),
  };
}
