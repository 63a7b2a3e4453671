import { toDays } from '../../batch/index.js';
import { checkUnits } from '../../codec/index.js';
import {
  type Column,
  type ColumnStep,
  type ColumnType,
  inPlace,
  integerOfBits,
  type Judge,
} from '../../types/index.js';
import { designer, floatingDecimal, STANDARD_TYPES, text, time, timestamp } from '../generic-sql/types.js';
import type { Typing } from '../generic-sql/typing.js';
import { checkDigits } from '../generic-sql/value-checks.js';

const LONGEST_STRING = 5000;
/** HANA's calendar is Julian until 1582-10-04, and the next day is 1582-10-15. */
const SKIPPED_DAYS = [toDays(1582, 10, 5), toDays(1582, 10, 14)];

const national = (maxChars?: number): ColumnType => text({ maxChars, holdsNul: true });
const narrow = (maxBytes?: number): ColumnType => text({ maxBytes, holdsNul: true });

/** The driver would move a skipped day by ten days, so such a day is reported as a loss. */
function checkCalendar(judge: Judge): ColumnStep {
  return inPlace((vector, row) => {
    const days = vector.words[row * 2];
    if (days < SKIPPED_DAYS[0] || days > SKIPPED_DAYS[1]) return;
    judge.loss('outofrange', row, "is a day that HANA's calendar lacks");
    vector.valid[row] = 0;
  });
}

function valueChecks({ type, codec }: Column, judge: Judge): ColumnStep[] {
  if (type.kind === 'date' || type.kind === 'timestamp') return [checkCalendar(judge)];
  if (type.kind === 'decimal' && type.unconstrained) return [checkDigits(codec === 'SMALLDECIMAL' ? 16 : 34, judge)];
  return type.kind === 'text' && type.maxChars ? [checkUnits(type, judge)] : [];
}

/** The driver reads numbers exactly, but returns HANA's empty date as NULL, so dates and times are selected as text. */
function print(expression: string, { kind }: ColumnType): string {
  const format = { date: 'YYYY-MM-DD', time: 'HH24:MI:SS', timestamp: 'YYYY-MM-DD HH24:MI:SS.FF7' }[kind as string];
  return format ? `TO_VARCHAR(${expression}, '${format}')` : expression;
}

const { BOOLEAN, SMALLINT, INTEGER, BIGINT, REAL, BINARY, VARBINARY, BLOB, DATE } = STANDARD_TYPES;

export const typing: Typing = {
  types: {
    ...{ BOOLEAN, SMALLINT, INTEGER, BIGINT, REAL, BINARY, VARBINARY, BLOB, DATE },
    TINYINT: () => integerOfBits(8, true),
    DECIMAL: (precision, scale = 0) => (precision ? { kind: 'decimal', precision, scale } : floatingDecimal(6111)),
    SMALLDECIMAL: () => floatingDecimal(368),
    DOUBLE: STANDARD_TYPES['DOUBLE PRECISION'],
    // HANA does not pad its fixed-length types.
    CHAR: narrow,
    VARCHAR: narrow,
    CLOB: () => narrow(),
    NCHAR: national,
    NVARCHAR: national,
    SHORTTEXT: national,
    NCLOB: () => national(),
    TEXT: () => national(),
    TIME: () => time(0),
    SECONDDATE: () => timestamp(0, 'either'),
    TIMESTAMP: () => timestamp(7, 'either'),
  },
  design: designer({
    // HANA counts a character past U+FFFF as two, so the length is doubled.
    text: (length) => (length > LONGEST_STRING ? 'NCLOB' : `NVARCHAR(${Math.min(length * 2, LONGEST_STRING)})`),
    binary: (length) => (length > LONGEST_STRING ? 'BLOB' : `VARBINARY(${length})`),
    keyLength: 1000,
    decimalDigits: 38,
    anyDecimal: 'DECIMAL',
    boolean: 'BOOLEAN',
    double: 'DOUBLE',
    time: (digits) => (digits === 0 ? 'TIME' : undefined),
    timestamp: (digits) => (digits === 0 ? 'SECONDDATE' : 'TIMESTAMP'),
  }),
  print,
  valueChecks,
};
