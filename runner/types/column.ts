import type { FloatBits } from '../batch/floats.js';

/*
 * The neutral types. Each engine maps its own types to these and back. For a target column they state what it holds
 * without changing it; for a source they are only a guide to Create, as every value is checked.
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
  /** Holds NaN and the infinities. */
  specials?: boolean;
  /** Turns -0 into 0. */
  unsignedZero?: boolean;
  unsigned?: boolean;
  /** The server rounds to this many decimals. */
  scale?: number;
}

/** For an engine whose text is any bytes. */
export interface ByteText {
  /** A source delivers the stored bytes, which need be UTF-8 only for a target that wants text. */
  rawBytes?: boolean;
  /** A target takes bytes that are not UTF-8. */
  holdsBytes?: boolean;
}

export interface TextType extends ByteText {
  kind: 'text';
  maxChars?: number;
  maxBytes?: number;
  /** Trailing spaces mean nothing, so a reader leaves them off. */
  padded?: boolean;
  holdsNul?: boolean;
  /** No characters past U+FFFF. */
  basicPlaneOnly?: boolean;
  /** The only values, or with `set` the only members of a list separated by commas. */
  labels?: string[];
  set?: boolean;
  /** The source may deliver bytes that are not UTF-8. */
  unverified?: boolean;
  /** It is a file's, and so may hold what programs dump: impossible dates, and floats with more digits than they need. */
  dumped?: boolean;
  /** The collation of text that is not stored as Unicode, where a literal must be given it to compare alike. */
  legacyCollation?: string;
}

export interface BinaryType {
  kind: 'binary';
  maxBytes?: number;
  fixed?: boolean;
}

/** Travels as the characters 0 and 1. */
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
  /** `either` is a wall-clock time in an engine whose only full-range home for an instant it is. */
  zone: 'none' | 'utc' | 'either';
  /** The clock moves in such steps, which are then shown to `fractionDigits`. */
  tickNanos?: number;
  /** Beside its instant, each value keeps its offset from UTC, or even the name of its zone. */
  keeps?: 'offset' | 'region';
  /** A finer range than whole days, in seconds since 1970. */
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
  /** `parsed`: stored as a tree, which has no duplicate keys. */
  | ({ kind: 'json'; parsed?: boolean; holdsNul?: boolean; maxDepth?: number; unverified?: boolean } & ByteText)
  /** Travels as JSON. */
  | { kind: 'array'; ofFloat32?: boolean }
  /** Travels as EWKB. */
  | { kind: 'geometry'; flatOnly?: boolean };

export interface Column {
  name: string;
  type: ColumnType;
  nullable: boolean;
  /** For text in files: the type that all its values were found to have, which a new column takes. */
  holds?: ColumnType;
  /** The engine that the column lives in, and its type there, as DDL spells it. */
  engine: string;
  native: string;
  /** The parts of a user's type, whose name alone does not say what it holds. */
  definition?: string;
  /** The engine's own name for the way the value is encoded on the wire. */
  codec: string;
  /** Computed by the server, so never written. */
  generated?: boolean;
  /** The SQL that computes it, where the server shows that. */
  expression?: string;
  /** A generated column is computed from it. Known only where that matters to the writer. */
  feedsGenerated?: boolean;
  /** As SQL, where it is neither the type's default nor a part of `native`. */
  collation?: string;
  /** Whether the server has a value for a row that is inserted without one. Absent where that is not known. */
  hasDefault?: boolean;
  /** Has no default, yet the server might make a value up for it rather than refuse. */
  needsValue?: boolean;
  /** An enum that also holds an empty value, which is none of its labels. */
  holdsBlank?: boolean;
  /** The server would not tell some of the enum's labels exactly. No row that the account can read holds those. */
  labelsInDoubt?: boolean;
  /** Marks an identity column, and gives its next value if it counts up. */
  counter?: string;
  /**
   * We cannot foresee what the server makes of some values, so we ask it: of all that come from another type, of those
   * beyond ASCII that do, or of documents with numbers that are not short integers, wherever they come from.
   */
  readBack?: 'all' | 'non-ascii' | 'numbers';
  /** A bulk load takes the type only in the server's own bytes, which we ask it for. */
  serverEncoded?: boolean;
}

/** The keys of a type that was read from stored state may be in another order, so they are sorted. */
export function haveSameType(a: Column, b: Column): boolean {
  const [first, second] = [a, b].map(({ engine, native, definition, type }) =>
    JSON.stringify([engine, native, definition, type], Object.keys(type).sort()),
  );
  return first === second;
}

/** The type that the values of `from` are held against. An enum's blank value goes only into another such enum. */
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
