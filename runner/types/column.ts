import type { FloatBits } from '../batch/index.js';

/*
 * The neutral types. Each engine maps its own types to these and back. A target column's type states what the column
 * holds without changing it. A source column's type only guides the design of a new table, since every value is
 * checked.
 */

export interface IntegerType {
  kind: 'integer';
  min: number;
  max: number;
  /** Zero fits although it is below `min`. */
  orZero?: boolean;
}

export interface DecimalType {
  kind: 'decimal';
  precision: number;
  scale: number;
  /** No precision was declared; the figures are the engine's limits. */
  unconstrained?: boolean;
  unsigned?: boolean;
  /** The least and the greatest value in units of the scale, where the precision alone allows more. */
  units?: [min: string, max: string];
  specials?: 'nan' | 'all';
}

export interface FloatType {
  kind: 'float';
  bits: FloatBits;
  /** The type holds NaN and the infinities. */
  specials?: boolean;
  /** The server turns -0 into 0. */
  unsignedZero?: boolean;
  unsigned?: boolean;
  /** The server rounds to this many decimals. */
  scale?: number;
}

/** Some engines store any bytes as text, without checking their encoding. */
export interface ByteText {
  /** As a source, the column delivers its stored bytes. They have to be UTF-8 only if the target wants text. */
  rawBytes?: boolean;
  /** As a target, the column takes bytes that are not UTF-8. */
  holdsBytes?: boolean;
}

export interface TextType extends ByteText {
  kind: 'text';
  maxChars?: number;
  maxBytes?: number;
  /** Trailing spaces mean nothing, so a reader leaves them off. */
  padded?: boolean;
  holdsNul?: boolean;
  /** The type holds no characters past U+FFFF. */
  basicPlaneOnly?: boolean;
  /** The only values that the type holds. With `set`, a value is a list of them, separated by commas. */
  labels?: string[];
  set?: boolean;
  /** The source may deliver bytes that are not UTF-8. */
  unverified?: boolean;
  /**
   * The text comes from a file, so it may hold what programs dump: impossible dates, and floats with more digits than
   * they need.
   */
  dumped?: boolean;
  /**
   * The collation of text that is not stored as Unicode. A literal must be given this collation to compare as the
   * column does.
   */
  legacyCollation?: string;
}

export interface BinaryType {
  kind: 'binary';
  maxBytes?: number;
  fixed?: boolean;
}

/** A bit string travels as the characters 0 and 1. */
export interface BitsType {
  kind: 'bits';
  maxBits?: number;
  fixed?: boolean;
}

export interface Calendar {
  minDay: number;
  maxDay: number;
  holdsInfinity?: boolean;
  holdsImpossible?: 'zero' | 'all';
}

export interface DateType extends Calendar {
  kind: 'date';
}

export interface TimestampType extends Calendar {
  kind: 'timestamp';
  fractionDigits: number;
  /**
   * `either` is a wall-clock type that takes instants too, because the engine has no other type with their full range.
   */
  zone: 'none' | 'utc' | 'either';
  /** The type's clock moves in ticks of this length, which are then shown to `fractionDigits`. */
  tickNanos?: number;
  /** Beside its instant, each value keeps its offset from UTC, or even the name of its zone. */
  keeps?: 'offset' | 'region';
  /** The type's range in seconds since 1970, where it does not start and end with whole days. */
  minSecond?: number;
  maxSecond?: number;
}

export interface TimeType {
  kind: 'time';
  fractionDigits: number;
  minNanos: number;
  maxNanos: number;
}

export type ColumnType =
  | { kind: 'boolean' }
  | IntegerType
  | DecimalType
  | FloatType
  | TextType
  | BinaryType
  | BitsType
  | DateType
  | TimestampType
  | TimeType
  /** Travels as ISO 8601 text. `fractionDigits` is absent when the type keeps no seconds. */
  | { kind: 'interval'; fractionDigits?: number }
  /** Travels as lower-case text with hyphens. */
  | { kind: 'uuid' }
  /** A `parsed` document is stored as a tree, which has no duplicate keys. */
  | ({ kind: 'json'; parsed?: boolean; holdsNul?: boolean; maxDepth?: number; unverified?: boolean } & ByteText)
  /** Travels as JSON. */
  | { kind: 'array'; ofFloat32?: boolean }
  /** Travels as EWKB. */
  | { kind: 'geometry'; flatOnly?: boolean };

export interface Column {
  name: string;
  type: ColumnType;
  nullable: boolean;
  /** For text in files, this is the type that all its values were found to have. A new column takes that type. */
  holds?: ColumnType;
  /** The engine that the column lives in, and its type there, as DDL spells it. */
  engine: string;
  native: string;
  /** The parts of a user-defined type, whose name alone does not say what it holds. */
  definition?: string;
  /** The engine's own name for the way the value is encoded on the wire. */
  codec: string;
  /** The server computes the column, so it is never written. */
  generated?: boolean;
  /** The SQL that computes the column, if the server shows it. */
  expression?: string;
  /** A generated column is computed from this one. It is set only where that matters to the writer. */
  feedsGenerated?: boolean;
  /** The collation as SQL, if it is neither the type's default nor a part of `native`. */
  collation?: string;
  /** Whether the server has a value for a row that is inserted without one. Absent where that is not known. */
  hasDefault?: boolean;
  /** The column has no default, yet the server might make up a value for it rather than refuse the row. */
  needsValue?: boolean;
  /** The column is an enum that also holds an empty value, which is none of its labels. */
  holdsBlank?: boolean;
  /**
   * The server would not give some of the enum's labels exactly. No row that the account can read holds those labels.
   */
  labelsInDoubt?: boolean;
  /** Marks an identity column, and gives its next value if it counts up. */
  counter?: string;
  /**
   * We cannot foresee what the server makes of some values, so we ask it. With `all`, we ask about every value that
   * comes from another type, and with `non-ascii` only about those among them that go beyond ASCII. With `numbers`, we
   * ask about documents from any type that have numbers other than short integers.
   */
  readBack?: 'all' | 'non-ascii' | 'numbers';
  /** A bulk load takes this type only in the server's own encoding, so we ask the server to encode each value. */
  serverEncoded?: boolean;
}

/** The keys of a type that was read from stored state may be in another order, so they are sorted. */
export function haveSameType(a: Column, b: Column): boolean {
  const [first, second] = [a, b].map(({ engine, native, definition, type }) =>
    JSON.stringify([engine, native, definition, type], Object.keys(type).sort()),
  );
  return first === second;
}

/** The type that the values of `from` are checked against. An enum's blank value goes only into another such enum. */
export function typeTaking(from: Column, { type, engine, holdsBlank }: Column): ColumnType {
  const takesBlank = from.holdsBlank && holdsBlank && from.engine === engine;
  return takesBlank && type.kind === 'text' && type.labels ? { ...type, labels: ['', ...type.labels] } : type;
}

export function integerOfBits(bits: number, unsigned = false): IntegerType {
  return unsigned
    ? { kind: 'integer', min: 0, max: 2 ** bits - 1 }
    : { kind: 'integer', min: -(2 ** (bits - 1)), max: 2 ** (bits - 1) - 1 };
}

export function isNumber(type: ColumnType): boolean {
  return type.kind === 'integer' || type.kind === 'decimal' || type.kind === 'float';
}

export function isWholeNumber(type: ColumnType): boolean {
  return type.kind === 'integer' || (type.kind === 'decimal' && type.scale <= 0);
}
