import type { TableName, TransactionalTarget } from '../../engines/api/index.js';
import { quoted } from '../../errors.js';
import { NEW, OLD } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import type { ExistingTable, Increment, Load } from '../model.js';

/* The parts of statements that compare staged rows with the target's. */

/** A load whose staged rows are compared with those of its table. */
export interface Merge extends Load {
  readonly target: TransactionalTarget;
  readonly work: TableName;
  readonly existing: ExistingTable;
  readonly increment: Omit<Increment, 'origin'>;
}

export function equalIn({ dialect }: Merge, columns: Column[], one: string, other: string): string {
  return columns.map(({ name }) => `${one}.${dialect.quote(name)} = ${other}.${dialect.quote(name)}`).join(' AND ');
}

/**
 * True where one of the columns has different values in the two rows, whatever its collation. A NULL differs from
 * nothing.
 */
export function differIn({ dialect }: Merge, columns: Column[], one: string, other: string): string {
  const valueOf = (alias: string, { name, type }: Column): string => {
    const value = `${alias}.${dialect.quote(name)}`;
    return type.kind === 'text' ? (dialect.comparisons.exactText?.(value) ?? value) : dialect.keyText(value, type);
  };
  return `(${columns.map((column) => `${valueOf(one, column)} <> ${valueOf(other, column)}`).join(' OR ')})`;
}

/** The staged rows that meet the conditions, as a FROM item with the alias `NEW`. */
export function staged({ dialect, work }: Merge, conditions: (string | undefined)[] = []): string {
  const all = `${dialect.table(work)} ${NEW}`;
  const where = conditions.filter(Boolean).join(' AND ');
  return where ? `(SELECT * FROM ${all} WHERE ${where}) ${NEW}` : all;
}

/** Makes lookups by key in the work table fast, once. It may run DDL. */
export async function indexStaged({ target, dialect, work, increment, progress }: Merge): Promise<void> {
  if (increment.key.length === 0 || progress.isStagingIndexed) return;
  await target.execute(dialect.merging.prepare(work, increment.key));
  progress.isStagingIndexed = true;
}

/** The target's rows as `OLD`, each joined to the staged rows that have its key. */
export function matched(merge: Merge, rows = staged(merge)): string {
  return `${merge.dialect.table(merge.plan.table)} ${OLD} JOIN ${rows} ON ${equalIn(merge, merge.increment.key, OLD, NEW)}`;
}

/** A select list that gives a row's key as text, which `nameOfKey` turns into words. */
export function keyTexts({ dialect, increment }: Merge, alias: string): string {
  return increment.key.map(({ name, type }) => dialect.keyText(`${alias}.${dialect.quote(name)}`, type)).join(', ');
}

export function nameOfKey({ increment }: Merge, texts: (string | null)[]): string {
  return increment.key.map(({ name }, i) => `${name}=${quoted(texts[i] ?? 'NULL')}`).join(', ');
}

/** A merge that only adds rows, and tells those that it reads again by their watermark. */
export type WatermarkedAppend = Merge & { readonly increment: { readonly watermark: Column } };

export const isWatermarkedAppend = (merge: Merge): merge is WatermarkedAppend =>
  merge.spec.write.mode === 'Append' && merge.increment.watermark !== undefined;

/**
 * An expression that is equal for two rows only if all the columns are. Planning has checked that the engine has one.
 */
export function fingerprintIn({ dialect }: Merge, columns: Column[]): string {
  return dialect.comparisons.fingerprint!(columns);
}
