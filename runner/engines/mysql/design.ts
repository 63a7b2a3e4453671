import type { Column, ColumnType } from '../../types/index.js';
import { mysqlColumn, type TypeFacts, UTC_COMMENT } from './types.js';

const KEY_BYTES = 3072;
/** This is below the server's limit of 65,535 bytes, to leave room for the columns of fixed size. */
const ROW_BYTES = 60_000;
/** How much of an InnoDB page a row may take. A value of over 255 bytes can move off the page, and leaves a pointer. */
const PAGE_BYTES = 8000;
const POINTER_BYTES = 41;
/** The most bytes that a number or a time takes. */
const FIXED_BYTES = 32;

export interface Capabilities {
  isMariaDb: boolean;
  collations: Set<string>;
  hasUuid: boolean;
}

/** A type that holds every value of a neutral type. */
function typeFor(type: ColumnType, isMariaDb: boolean): string {
  switch (type.kind) {
    case 'boolean':
      return 'tinyint(1)';
    case 'integer':
      return type.max < 2 ** 15 ? 'smallint' : type.max < 2 ** 31 ? 'int' : 'bigint';
    case 'decimal': {
      if (type.unconstrained) return 'decimal(65,30)';
      const scale = Math.max(type.scale, 0);
      const precision = Math.max(type.precision - type.scale, 0) + scale;
      return precision <= 65 && scale <= 30 ? `decimal(${precision},${scale})` : 'longtext';
    }
    case 'float':
      return type.bits === 32 ? 'float' : 'double';
    case 'text':
      if (type.maxChars === undefined) return 'longtext';
      return `${type.padded && type.maxChars <= 255 ? 'char' : 'varchar'}(${type.maxChars})`;
    case 'binary':
      return 'longblob';
    case 'bits':
      if (type.maxBits === undefined) return 'longtext';
      return `${type.fixed && type.maxBits <= 64 ? 'bit' : 'varchar'}(${type.maxBits})`;
    case 'timestamp':
      return `datetime(${Math.min(type.fractionDigits, 6)})`;
    case 'time':
      return `time(${Math.min(type.fractionDigits, 6)})`;
    case 'interval':
      return 'varchar(80)';
    case 'uuid':
      return 'char(36)';
    // MariaDB's JSON type keeps the text, but MySQL's rounds long numbers.
    case 'json':
    case 'array':
      return isMariaDb ? 'json' : 'longtext';
    default:
      return type.kind;
  }
}

function ownFacts({ native, type }: Column, server: Capabilities): Omit<TypeFacts, 'isMariaDb'> | undefined {
  const [, declared, charset, collation] = /^([^]*?)(?: CHARACTER SET (\w+) COLLATE (\w+))?(?: COMMENT '\w+')?$/.exec(
    native,
  )!;
  const foreign =
    (/^(uuid|inet)/.test(declared) && !server.hasUuid) || (type.kind === 'json' && !type.parsed && !server.isMariaDb);
  if (foreign) return undefined;
  return server.collations.has(collation) ? { type: declared, charset, collation } : { type: declared };
}

function bytesOf({ type, charset }: TypeFacts): number {
  const [, name, size] = /^(\w+)(?:\((\d+)\))?/.exec(type)!;
  if (/(text|blob|json)$/.test(name)) return Infinity;
  if (!/(char|binary)$/.test(name)) return 0;
  return (
    Number(size) *
    (charset === undefined || charset === 'latin1' || charset === 'ascii' ? 1 : charset === 'utf8mb3' ? 3 : 4)
  );
}

/**
 * InnoDB cannot index a whole TEXT or BLOB, and limits a key's size. So the longest parts of a key are shortened to
 * share the room.
 */
function shrinkKey(parts: TypeFacts[]): void {
  let room = KEY_BYTES;
  const byLength = parts.toSorted((a, b) => Math.min(bytesOf(a), 1e9) - Math.min(bytesOf(b), 1e9));
  const fits = byLength.reduce((sum, part) => sum + (bytesOf(part) || FIXED_BYTES), 0) <= KEY_BYTES;
  byLength.forEach((part, i) => {
    const share = Math.floor(room / (byLength.length - i));
    if (!fits && bytesOf(part) > share) part.type = part.charset ? `varchar(${share >> 2})` : `varbinary(${share})`;
    room -= bytesOf(part) || FIXED_BYTES;
  });
}

/** Turns the widest columns into LONGTEXT or LONGBLOB, which count little towards either limit on a row's size. */
function shrinkRow(all: TypeFacts[], movable: TypeFacts[]): void {
  const inRow = (facts: TypeFacts): number => (Number.isFinite(bytesOf(facts)) ? bytesOf(facts) : 0);
  const onPage = (facts: TypeFacts): number =>
    bytesOf(facts) > 255 ? POINTER_BYTES : bytesOf(facts) + 1 + (bytesOf(facts) ? 0 : 8);
  for (const [cost, limit] of [
    [inRow, ROW_BYTES],
    [onPage, PAGE_BYTES],
  ] as const) {
    for (const dearest of movable.filter((facts) => cost(facts) > POINTER_BYTES).sort((a, b) => cost(b) - cost(a))) {
      if (all.reduce((sum, facts) => sum + cost(facts), 0) <= limit) break;
      dearest.type = dearest.charset ? 'longtext' : 'longblob';
    }
  }
}

export function designColumns(columns: Column[], primaryKey: string[], server: Capabilities): Column[] {
  const { isMariaDb } = server;
  // Under any other collation, keys that differ in letter case or trailing spaces would collide.
  const unpadded = isMariaDb ? 'utf8mb4_nopad_bin' : 'utf8mb4_0900_bin';
  const designs = columns.map((column): TypeFacts => {
    const facts = (column.engine === 'mysql' ? ownFacts(column, server) : undefined) ?? {
      type: typeFor(column.type, isMariaDb),
    };
    const needsCharset = /^(\w*char|\w*text|enum|set|json)\b/.test(facts.type) && !facts.charset;
    const exactText = { charset: 'utf8mb4', collation: facts.type.startsWith('char') ? 'utf8mb4_bin' : unpadded };
    const isInstant = column.type.kind === 'timestamp' && column.type.zone === 'utc';
    return { ...facts, ...(needsCharset && exactText), isMariaDb, comment: isInstant ? UTC_COMMENT : undefined };
  });
  const key = designs.filter((_, i) => primaryKey.includes(columns[i].name));
  shrinkKey(key);
  shrinkRow(
    designs,
    designs.filter((facts) => !key.includes(facts)),
  );

  return columns.map(({ name, nullable, counter }, i) => ({ ...mysqlColumn(name, designs[i]), nullable, counter }));
}
