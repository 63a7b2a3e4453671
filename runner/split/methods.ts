import type { Rows } from '../codec/index.js';
import { type Ask, type Chunk, type Dialect, type TableName, WHOLE } from '../engines/api/index.js';
import { Failure, quoted, shorten } from '../errors.js';
import { type Bound, evenCuts, rangeChunks } from '../sql/index.js';
import { integerOfBits } from '../types/index.js';
import { balancedCuts, type KeyProbe, type Span } from './balance.js';
import type { SplitKey } from './key.js';
import { type Period, periodsOf } from './periods.js';
import { selectFrom, type Selection, statement } from './selection.js';

const MOST_VALUES = 100_000;
/** Oracle allows at most this many values in an IN list. */
const LONGEST_LIST = 1000;

/** A split method together with its arguments. */
export type Split =
  | { method: 'Ranges'; chunks: Chunk[] }
  | { method: 'Physical'; physical: NonNullable<Dialect['physical']>; count: number; table: TableName }
  | { method: 'DBPartition'; table: TableName }
  | { method: 'Timepartition'; key: SplitKey; period: Period }
  | { method: 'Random' | 'RangeId' | 'Ntile'; count: number; key: SplitKey; balanced?: boolean }
  | { method: 'DataDriven'; key: SplitKey; valuesQuery?: string };

export type KeySplit = Extract<Split, { count: number; key: SplitKey }>;

/** The values at which a key is cut, as the source prints them. */
export interface KeyRanges {
  bounds: string[];
  ascending: boolean;
}

export interface SplitContext {
  dialect: Dialect;
  selection: Selection;
  ask: Ask;
  /** Questions that are asked at the same time share a round trip. */
  pipelines?: boolean;
}

function askOfRows({ selection, ask }: SplitContext, select: string): Promise<Rows> {
  return ask(statement(selection, select));
}

const numberBound = (value: bigint): Bound => ({ label: String(value), sql: String(value) });

function valueBound({ dialect }: Pick<SplitContext, 'dialect'>, key: SplitKey, text: string): Bound {
  return { label: shorten(text, 64), sql: dialect.keyLiteral(text, key.type) };
}

function nullChunk({ dialect }: Pick<SplitContext, 'dialect'>, key: SplitKey): Chunk {
  return { label: `${key.label} NULL`, value: null, condition: dialect.isNull(key.sql) };
}

function withNulls(context: Pick<SplitContext, 'dialect'>, key: SplitKey, ranges: Chunk[]): Chunk[] {
  return key.nullable && ranges[0].condition !== undefined ? [...ranges, nullChunk(context, key)] : ranges;
}

/** Gives the whole part of a number that the server printed, or undefined for NULL, NaN and the infinities. */
function wholePart(text: string | null): bigint | undefined {
  if (text === null || !Number.isFinite(Number(text))) return undefined;
  return /e/i.test(text) ? BigInt(Math.trunc(Number(text))) : BigInt(text.split('.')[0]);
}

async function spanOf(context: SplitContext, key: SplitKey, condition?: string): Promise<Span | undefined> {
  const [ends] = await askOfRows(context, selectFrom(context.selection, `MIN(${key.sql}), MAX(${key.sql})`, condition));
  const [first, last] = ends.map(wholePart);
  return first === undefined || last === undefined ? undefined : { first, last };
}

/** The server also scans the rows that a filter drops, so the ranges are balanced without the filter. */
function probeOf(given: SplitContext, key: SplitKey, estimateRows: NonNullable<Dialect['estimateRows']>): KeyProbe {
  const context = { ...given, selection: { ...given.selection, where: undefined } };
  const within = ({ first, last }: Span): string => `${key.sql} BETWEEN ${first} AND ${last}`;
  return {
    pipelines: context.pipelines,
    tighten: (span) => spanOf(context, key, within(span)),
    estimate: (span) => estimateRows(selectFrom(context.selection, '1', within(span)), context.ask),
  };
}

async function rangeId(context: SplitContext, { key, count, balanced }: KeySplit): Promise<KeyRanges> {
  const span = await spanOf(context, key);
  if (!span) return { bounds: [], ascending: true };
  const estimateRows = balanced && context.dialect.estimateRows?.bind(context.dialect);
  const cuts = estimateRows
    ? await balancedCuts(probeOf(context, key, estimateRows), span, count)
    : evenCuts(span.first, span.last, count);
  return { bounds: cuts.map(String), ascending: true };
}

function modulo({ dialect }: SplitContext, key: SplitKey, count: number): Chunk[] {
  const bucket = { label: `${key.label} modulo ${count}`, sql: dialect.bucket(key.sql, key.type, String(count)) };
  return rangeChunks(bucket, evenCuts(0n, BigInt(count - 1), count).map(numberBound), true);
}

/** Selects an expression as `k`. */
function keysOf({ dialect, selection }: SplitContext, expression: string, filter?: string): string {
  return dialect.selectKey(expression, (list) => selectFrom(selection, list, filter));
}

async function ntile(context: SplitContext, { key, count }: KeySplit): Promise<KeyRanges> {
  const { dialect, selection } = context;
  const known = `NOT (${dialect.isNull(key.sql)})`;
  const numbered = dialect.numberKeys(key.sql, (list) => selectFrom(selection, list, known));
  const firsts = await askOfRows(
    context,
    `SELECT ${dialect.keyText('k', key.type)} FROM (${numbered}) numbered
    WHERE n > 0 AND ${dialect.bucket(`n * ${count}`, integerOfBits(64), 'total')} < ${count} ORDER BY n`,
  );
  return { bounds: [...new Set(firsts.flatMap(([text]) => text ?? []))], ascending: false };
}

export function findRanges(split: KeySplit, context: SplitContext): Promise<KeyRanges> {
  return (split.method === 'RangeId' ? rangeId : ntile)(context, split);
}

export function chunksBetween(dialect: Dialect, key: SplitKey, { bounds, ascending }: KeyRanges): Chunk[] {
  const values = bounds.map((text) => valueBound({ dialect }, key, text));
  return withNulls({ dialect }, key, rangeChunks(key, values, ascending));
}

function refuseTooMany(values: Rows, key: SplitKey): Rows {
  if (values.length <= MOST_VALUES) return values;
  throw new Failure(
    'LIMIT_EXCEEDED',
    `The key ${quoted(key.label)} has over ${MOST_VALUES} values, too many for DataDriven. Use Ntile.`,
    { side: 'source', column: key.label },
  );
}

async function listedValues(context: SplitContext, key: SplitKey, valuesQuery: string): Promise<string> {
  const { dialect } = context;
  const listed = dialect.subquery(valuesQuery, ['k']);
  const list = `SELECT ${dialect.keyText(dialect.quote('k'), key.type)} AS v FROM ${listed.from}`;
  const values = refuseTooMany(await context.ask(statement(listed, dialect.limit(list, MOST_VALUES + 1))), key);
  const literals = [...new Set(values.flatMap(([text]) => (text === null ? [] : valueBound(context, key, text).sql)))];
  const conditions = [
    ...Array.from(
      { length: Math.ceil(literals.length / LONGEST_LIST) },
      (_, i) => `${key.sql} IN (${literals.slice(i * LONGEST_LIST, (i + 1) * LONGEST_LIST).join(', ')})`,
    ),
    values.some(([text]) => text === null) && dialect.isNull(key.sql),
  ];
  return `(${conditions.filter(Boolean).join(' OR ') || '1 = 0'})`;
}

/**
 * Selects each distinct value of an expression as `k`, and its count as `n`. It allows one row more than the limit, so
 * that going over it shows.
 */
function grouped(context: SplitContext, expression: string, filter?: string): string {
  const { dialect } = context;
  const keys = keysOf(context, expression, filter);
  return dialect.limit(`SELECT k, ${dialect.countAll} AS n FROM (${keys}) keyed GROUP BY k`, MOST_VALUES + 1);
}

/**
 * The source's collation may take two spellings for one value. So the source itself groups the values, and such
 * spellings make one chunk.
 */
async function dataDriven(context: SplitContext, key: SplitKey, valuesQuery: string | undefined): Promise<Chunk[]> {
  const filter = valuesQuery === undefined ? undefined : await listedValues(context, key, valuesQuery);
  const groups = grouped(context, key.sql, filter);
  const values = await askOfRows(
    context,
    `SELECT ${context.dialect.keyText('k', key.type)}, n FROM (${groups}) g ORDER BY n DESC`,
  );
  return refuseTooMany(values, key).map(([text, rows]) => {
    if (text === null) return { ...nullChunk(context, key), rows: Number(rows) };
    const value = valueBound(context, key, text);
    return {
      label: `${key.label} = ${value.label}`,
      value: text,
      condition: `${key.sql} = ${value.sql}`,
      rows: Number(rows),
    };
  });
}

/** The days only guide where to cut. The ranges are open at both ends, so they hold infinite and zero dates too. */
async function timePartition(context: SplitContext, key: SplitKey, period: Period): Promise<Chunk[]> {
  const { day } = context.dialect;
  const periods = periodsOf(await askOfRows(context, grouped(context, day.of(key.sql, key.type))), period);
  const bounds = periods.slice(1).map(({ start }) => ({ label: start, sql: day.literal(start, key.type) }));
  // An export names a file after its period, so even a lone period leaves out the NULLs.
  const lone = { label: `${key.label} not NULL`, condition: `NOT (${context.dialect.isNull(key.sql)})` };
  const weighed = (periods.length === 1 ? [lone] : rangeChunks(key, bounds, true)).map((chunk, i) => ({
    chunk: { ...chunk, value: periods[i]?.start, days: periods[i]?.days },
    rows: periods[i]?.rows ?? 0,
  }));
  return weighed.sort((a, b) => b.rows - a.rows).map(({ chunk }) => chunk);
}

/** Gives chunks that together hold each selected row exactly once. */
export async function computeChunks(split: Split, context: SplitContext): Promise<Chunk[]> {
  switch (split.method) {
    case 'Ranges':
      return split.chunks;
    case 'Physical':
      return split.physical.chunks(split.table, split.count, context.ask);
    case 'DBPartition': {
      const partitions = await context.dialect.partitions(split.table, context.ask);
      return partitions.length > 0 ? partitions : [WHOLE];
    }
    case 'Timepartition':
      return withNulls(context, split.key, await timePartition(context, split.key, split.period));
    case 'Random':
      return withNulls(context, split.key, modulo(context, split.key, split.count));
    case 'RangeId':
    case 'Ntile':
      return chunksBetween(context.dialect, split.key, await findRanges(split, context));
    case 'DataDriven':
      return dataDriven(context, split.key, split.valuesQuery);
  }
}
