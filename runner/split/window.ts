import type { Ask, Dialect } from '../engines/api/index.js';
import { Failure, quoted } from '../errors.js';
import type { Lookback } from '../job/index.js';
import { parenthesized } from '../sql/index.js';
import { type ColumnType, isNumber } from '../types/index.js';
import type { SplitKey } from './key.js';
import { selectFrom, type Selection, statement } from './selection.js';

/*
 * Works out which rows a watermark selects. A mark is kept as the text that the source printed, and only the source
 * compares values with it.
 */

const MOMENT = /^(\d{4}-\d\d-\d\d)(?:([ T])(\d\d:\d\d:\d\d))?/;
const TYPED_MOMENT = /^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d)(:\d\d(?:\.\d{1,9})?)?)?$/;
const DEFAULT_LOOKBACK = { timestamp: 3600, date: 86_400, number: 1000 };

type Scale = keyof typeof DEFAULT_LOOKBACK | 'bytes' | 'text';

export interface Window {
  key: SplitKey;
  lookback: Lookback | undefined;
  backfill: string | undefined;
}

export interface Range {
  low?: string;
  high?: string;
}

function scaleOf({ label, type }: SplitKey): Scale {
  if (isNumber(type)) return 'number';
  if (type.kind === 'date' || type.kind === 'timestamp') return type.kind;
  if (type.kind === 'binary' && type.fixed) return 'bytes';
  if (type.kind === 'text' && !type.labels) return 'text';
  throw new Failure(
    'INVALID_WATERMARK',
    `The watermark ${quoted(label)} has no order that grows. Use a timestamp, a date or a number.`,
    { side: 'source', column: label },
  );
}

const isTimed = (scale: Scale): scale is 'date' | 'timestamp' => scale === 'date' || scale === 'timestamp';

function amountOf({ key, lookback }: Window): number {
  const scale = scaleOf(key);
  if (scale === 'text' && lookback?.amount !== 0) {
    throw new Failure(
      'INVALID_WATERMARK',
      `The watermark ${quoted(key.label)} is text, so there is no looking back for late commits. Cast it in --query, or add --lookback 0.`,
      { side: 'source', column: key.label },
    );
  }
  if (!lookback) return DEFAULT_LOOKBACK[isTimed(scale) ? scale : 'number'];
  if (lookback.amount === 0 || lookback.timed === isTimed(scale)) return lookback.amount;
  const expected = isTimed(scale) ? 'a time, such as 15m' : 'a whole number';
  throw new Failure('USAGE', `For the watermark ${quoted(key.label)}, --lookback takes ${expected}.`, {
    side: 'source',
    column: key.label,
  });
}

/** Gives undefined unless the watermark is a date or a timestamp. */
export function lookbackSeconds(window: Window): number | undefined {
  return isTimed(scaleOf(window.key)) ? amountOf(window) : undefined;
}

/**
 * Subtracts an amount from a mark, rounds down, and keeps the mark's spelling. Gives undefined if the result cannot be
 * written.
 */
export function stepBack(mark: string, type: ColumnType, amount: number): string | undefined {
  if (amount === 0) return mark;
  if (type.kind === 'binary') {
    const earlier = /^[\da-f]+$/i.test(mark) ? BigInt(`0x${mark}`) - BigInt(amount) : -1n;
    const digits = earlier.toString(16).padStart(mark.length, '0');
    return earlier < 0n ? undefined : digits;
  }
  if (isNumber(type)) {
    const [, whole, fraction] = /^(-?\d+)(\.\d+)?$/.exec(mark) ?? [];
    const earlier = whole && BigInt(whole) - BigInt(amount) - (fraction && mark.startsWith('-') ? 1n : 0n);
    return typeof earlier === 'bigint' && (type.kind !== 'integer' || earlier >= type.min)
      ? String(earlier)
      : undefined;
  }
  const [start, day, separator, clock] = MOMENT.exec(mark) ?? [];
  const earlier = new Date(Date.parse(`${day}T${clock ?? '00:00:00'}Z`) - amount * 1000);
  if (!start || mark.endsWith('BC') || !(earlier.getUTCFullYear() >= 1970)) return undefined;
  return earlier.toISOString().slice(0, start.length).replace('T', separator) + mark.slice(start.length);
}

/** Gives the literal from which a run reads, or undefined if the look-back reaches past every possible value. */
export function startOf(dialect: Dialect, window: Window, mark: string): string | undefined {
  const earlier = stepBack(mark, window.key.type, amountOf(window));
  return earlier === undefined ? undefined : dialect.keyLiteral(earlier, window.key.type);
}

function backfillLiteral(dialect: Dialect, key: SplitKey, typed: string): string {
  const scale = scaleOf(key);
  const [, day, minutes, seconds = ':00'] = TYPED_MOMENT.exec(typed) ?? [];
  if (isTimed(scale) && day && new Date(`${day}T${minutes ?? '00:00'}Z`).toJSON()?.startsWith(day)) {
    const hasTime = minutes !== undefined && scale === 'timestamp';
    return hasTime ? dialect.keyLiteral(`${day} ${minutes}${seconds}`, key.type) : dialect.day.literal(day, key.type);
  }
  if (!isTimed(scale) && (scale !== 'number' || /^-?\d+(\.\d+)?$/.test(typed)))
    return dialect.keyLiteral(typed, key.type);
  const expected = isTimed(scale) ? 'YYYY-MM-DD or YYYY-MM-DD HH:MM:SS, without a zone' : 'a number';
  throw new Failure('USAGE', `For the watermark ${quoted(key.label)}, --watermarkfrom takes ${expected}.`, {
    side: 'source',
    column: key.label,
  });
}

/** Gives the start of a backfill, spelled as a mark. */
export function backfillMark({ key, backfill }: Window): string | undefined {
  const [, day, minutes = '00:00', seconds = ':00'] = TYPED_MOMENT.exec(backfill ?? '') ?? [];
  if (!day || !isTimed(scaleOf(key))) return backfill;
  return scaleOf(key) === 'date' ? day : `${day} ${minutes}${seconds}`;
}

/**
 * Selects the rows from the mark on, less the look-back, and the rows whose watermark is NULL. Gives undefined if all
 * rows are to be read.
 */
export function windowOf(
  dialect: Dialect,
  window: Window,
  selection: Selection,
  mark: string | undefined,
): Selection | undefined {
  const { key, backfill } = window;
  // This call refuses a look-back that does not suit the column, even on the first run, which has no mark.
  amountOf(window);
  const bounds = backfill ? [backfillLiteral(dialect, key, backfill)] : [];
  if (mark !== undefined) {
    const start = startOf(dialect, window, mark);
    if (start === undefined) return undefined;
    // A backfill that starts after the mark must not leave a gap, so the rows from either bound on are read.
    bounds.push(start);
  }
  if (bounds.length === 0) return undefined;
  const wanted = [
    ...bounds.map((bound) => `${key.sql} >= ${bound}`),
    ...(key.nullable ? [dialect.isNull(key.sql)] : []),
  ];
  return {
    ...selection,
    where: [selection.where, wanted.join(' OR ')].flatMap((sql) => (sql ? parenthesized(sql) : [])).join(' AND '),
  };
}

/**
 * Finds the lowest and the highest watermark. A row that is dated in the future would move the mark past rows that are
 * still to come, so such rows are ignored.
 */
export async function rangeOf(dialect: Dialect, key: SplitKey, selection: Selection, ask: Ask): Promise<Range> {
  const { sql, type } = key;
  const conditions = [
    `NOT (${dialect.isNull(sql)})`,
    isTimed(scaleOf(key)) && `${sql} <= ${dialect.now(type)}`,
    // NaN and Infinity sort last, so no later row would exceed such a mark. This condition leaves them out.
    (type.kind === 'float' || type.kind === 'decimal') && type.specials && `${sql} - ${sql} = 0`,
  ];
  const list = ['MIN', 'MAX'].map((end) => dialect.keyText(`${end}(${dialect.nullable(sql)})`, type));
  const [found] = await ask(
    statement(selection, selectFrom(selection, list.join(', '), conditions.filter(Boolean).join(' AND '))),
  );
  return { low: found?.[0] ?? undefined, high: found?.[1] ?? undefined };
}

export async function hasValue(
  dialect: Dialect,
  { sql, type }: SplitKey,
  selection: Selection,
  value: string,
  ask: Ask,
): Promise<boolean> {
  const select = selectFrom(selection, '1 AS found', `${sql} = ${dialect.keyLiteral(value, type)}`);
  return (await ask(statement(selection, dialect.limit(select, 1)))).length > 0;
}
