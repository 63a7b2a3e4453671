import type { Dialect, Rows } from '../engines/engine.js';
import { Failure, quoted, shorten } from '../errors.js';
import type { SplitKey } from './key.js';
import { type Bound, type Chunk, WHOLE, evenCuts, rangeChunks } from './ranges.js';
import { type Selection, selectFrom } from './selection.js';

const MOST_VALUES = 100_000;

/** A method with all that it needs. */
export type Split =
  | { method: 'None' }
  | { method: 'Ctid'; count: number; pages: number }
  | { method: 'Random' | 'RangeId' | 'Ntile'; count: number; key: SplitKey }
  | { method: 'DataDriven'; key: SplitKey; valuesQuery?: string };

export interface SplitContext {
  dialect: Dialect;
  selection: Selection;
  /** Runs in the snapshot that will be read. */
  query(sql: string): Promise<Rows>;
}

const numberBound = (value: bigint): Bound => ({ label: String(value), sql: String(value) });

function valueBound({ dialect }: SplitContext, key: SplitKey, text: string): Bound {
  return { label: shorten(text, 64), sql: dialect.keyLiteral(text, key.type) };
}

function nullChunk({ dialect }: SplitContext, key: SplitKey): Chunk {
  return { label: `${key.label} NULL`, condition: dialect.isNull(key.sql) };
}

function withNulls(context: SplitContext, key: SplitKey, ranges: Chunk[]): Chunk[] {
  return key.nullable && ranges.length > 1 ? [...ranges, nullChunk(context, key)] : ranges;
}

/** The whole part of a number as the server prints it; undefined for NaN and the infinities. */
function wholePart(text: string | null): bigint | undefined {
  if (text === null || !Number.isFinite(Number(text))) return undefined;
  return /e/i.test(text) ? BigInt(Math.trunc(Number(text))) : BigInt(text.split('.')[0]);
}

async function rangeId(context: SplitContext, key: SplitKey, count: number): Promise<Chunk[]> {
  const [ends] = await context.query(selectFrom(context.selection, `MIN(${key.sql}), MAX(${key.sql})`));
  const [lowest, highest] = ends.map(wholePart);
  if (lowest === undefined || highest === undefined) return [WHOLE];
  const bounds = evenCuts(lowest, highest, count).map((cut) => valueBound(context, key, String(cut)));
  return rangeChunks(key, bounds, true);
}

function modulo({ dialect }: SplitContext, key: SplitKey, count: number): Chunk[] {
  const bucket = { label: `${key.label} modulo ${count}`, sql: dialect.bucket(key.sql, key.type, count) };
  return rangeChunks(bucket, evenCuts(0n, BigInt(count - 1), count).map(numberBound), true);
}

async function ntile(context: SplitContext, key: SplitKey, count: number): Promise<Chunk[]> {
  const { dialect, selection } = context;
  const numbered = selectFrom(
    selection,
    `${key.sql} AS k, ROW_NUMBER() OVER (ORDER BY ${key.sql}) - 1 AS n, COUNT(*) OVER () AS total`,
    `NOT (${dialect.isNull(key.sql)})`,
  );
  const firsts = await context.query(`SELECT ${dialect.keyText('k', key.type)} FROM (${numbered}) AS numbered
    WHERE n > 0 AND MOD(n * ${count}, total) < ${count} ORDER BY n`);
  const bounds = [...new Set(firsts.flatMap(([text]) => text ?? []))].map((text) => valueBound(context, key, text));
  return rangeChunks(key, bounds, false);
}

function refuseTooMany(values: Rows, key: SplitKey): Rows {
  if (values.length <= MOST_VALUES) return values;
  throw new Failure(`The key ${quoted(key.label)} has over ${MOST_VALUES} values, too many for DataDriven. Use Ntile.`);
}

async function listedValues(context: SplitContext, key: SplitKey, valuesQuery: string): Promise<string> {
  const { dialect } = context;
  const list = `SELECT ${dialect.keyText('k', key.type)} AS v FROM ${dialect.subquery(valuesQuery, ['k'])}`;
  const values = refuseTooMany(await context.query(`${list} LIMIT ${MOST_VALUES + 1}`), key);
  const literals = [...new Set(values.flatMap(([text]) => (text === null ? [] : valueBound(context, key, text).sql)))];
  const conditions = [
    literals.length > 0 && `${key.sql} IN (${literals.join(', ')})`,
    values.some(([text]) => text === null) && dialect.isNull(key.sql),
  ];
  return `(${conditions.filter(Boolean).join(' OR ') || '1 = 0'})`;
}

/** The values come from the source itself, so that two which its collation takes for one make one chunk. */
async function dataDriven(context: SplitContext, key: SplitKey, valuesQuery: string | undefined): Promise<Chunk[]> {
  const filter = valuesQuery === undefined ? undefined : await listedValues(context, key, valuesQuery);
  const groups = `${selectFrom(context.selection, `${key.sql} AS k, COUNT(*) AS n`, filter)} GROUP BY 1 LIMIT ${MOST_VALUES + 1}`;
  const values = await context.query(
    `SELECT ${context.dialect.keyText('k', key.type)}, n FROM (${groups}) AS g ORDER BY n DESC`,
  );
  return refuseTooMany(values, key).map(([text, rows]) => {
    if (text === null) return { ...nullChunk(context, key), rows: Number(rows) };
    const value = valueBound(context, key, text);
    return { label: `${key.label} = ${value.label}`, condition: `${key.sql} = ${value.sql}`, rows: Number(rows) };
  });
}

function byPages({ dialect }: SplitContext, pages: number, count: number): Chunk[] {
  const address = dialect.pageAddress!;
  const bounds = evenCuts(0n, BigInt(pages - 1), count).map((page) => ({
    label: `page ${page}`,
    sql: address.of(Number(page)),
  }));
  return rangeChunks({ label: address.column, sql: address.column }, bounds, true);
}

/** Chunks that together hold each selected row once. */
export async function computeChunks(split: Split, context: SplitContext): Promise<Chunk[]> {
  switch (split.method) {
    case 'None':
      return [WHOLE];
    case 'Ctid':
      return byPages(context, split.pages, split.count);
    case 'Random':
      return withNulls(context, split.key, modulo(context, split.key, split.count));
    case 'RangeId':
      return withNulls(context, split.key, await rangeId(context, split.key, split.count));
    case 'Ntile':
      return withNulls(context, split.key, await ntile(context, split.key, split.count));
    case 'DataDriven':
      return dataDriven(context, split.key, split.valuesQuery);
  }
}
