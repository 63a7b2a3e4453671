import type { Failure } from '../../errors.js';
import type { Column } from '../../types/index.js';
import type { Catalog, TableName } from './catalog.js';
import type { Spelling } from './expressions.js';
import type { ForeignKey, Key } from './foreign-key.js';
import type { Source } from './source.js';
import type { Target, TransactionalTarget } from './target.js';

/* What an engine provides for whole schemas. SQL in these facts is in the dialect of the engine that gave them. */

export interface UniqueKey extends Key {
  /** Two rows clash even where the key is NULL. */
  nullsClash?: boolean;
  /** Foreign keys are going to refer to this key. */
  isReferred?: boolean;
}

export interface IndexPart {
  column: string;
  descending?: boolean;
  /** Only this many leading characters are indexed. */
  prefix?: number;
}

export interface Index {
  name: string;
  unique: boolean;
  /** An `other` index has parts, a method or settings that only its own engine understands. */
  kind: 'sorted' | 'fulltext' | 'spatial' | 'other';
  parts: IndexPart[];
  /** The condition of a partial index. */
  where?: string;
  /** All that follows the table's name in the index's definition, for a target of the same engine. */
  own?: string;
  /** Foreign keys are going to refer to this index. */
  isReferred?: boolean;
}

export interface Default {
  column: string;
  /** This is absent if the default draws from `sequence`, or if the column has only `onUpdate`. */
  sql?: string;
  sequence?: TableName;
  /** The value that every UPDATE gives the column. */
  onUpdate?: string;
}

export interface Check {
  name: string;
  /** The condition alone. */
  sql: string;
}

export interface TableSchema {
  name: TableName;
  /** A FROM item for the table's own rows, if its name alone would also give the rows of other tables. */
  from?: string;
  primaryKey?: Key;
  uniques: UniqueKey[];
  /** The indexes that enforce keys are not listed. */
  indexes: Index[];
  /** DEFAULT NULL is not listed, and neither is a default that makes a column a plain counter. */
  defaults: Default[];
  checks: Check[];
  /** Columns whose type is one of the schema's `enums`, or an array of it. */
  enumColumns?: { column: string; type: TableName; isArray: boolean }[];
  /** Whatever else the table has, such as `trigger audit`. Each completes "Not migrated: ...". */
  others: string[];
}

/** A sequence that does more than count one column in steps of 1. Its figures are whole numbers. */
export interface Sequence {
  name: TableName;
  next: string;
  increment: string;
  min: string;
  max: string;
  cycles: boolean;
}

export interface SchemaFacts {
  /** Stored tables, without partitions. */
  tables: TableSchema[];
  sequences: Sequence[];
  enums: { name: TableName; labels: string[] }[];
  /** Views, routines and the like, each as `view NAME`. */
  others: string[];
}

export interface Naming {
  longest: number;
  unit: 'bytes' | 'characters';
  caselessTables: boolean;
  /** This also holds for the names of indexes and constraints. */
  caselessColumns: boolean;
  /** Matches each character that no name can hold. */
  barred?: RegExp;
  /** The names of the system's own columns, which no other column can take. */
  reservedColumns?: string[];
  /** The kinds of object whose names have to be unique only within their table. */
  namedPerTable?: ('index' | 'unique')[];
  /** The case that MigratorXpress gives to names here. */
  customaryCase?: 'lower';
}

/**
 * The statements for one object. If there are none, `lacks` completes "... is not migrated, as ...". Otherwise it says
 * how the result differs from the source.
 */
export interface Ddl {
  statements: string[];
  lacks?: string;
  /** What to do instead if the server refuses with this code. */
  otherwise?: { code: string; ddl: Ddl };
  /** The constraint as a clause for `Remaking.withConstraints`. The statements then only serve a dry run. */
  clause?: string;
}

/** A table as it is in the target, or will be. */
export interface TableDesign {
  name: TableName;
  columns: Column[];
}

/** All names and SQL in the arguments are the target's. */
export interface DdlWriter {
  createSchema(name: string): Ddl;
  createTable(table: TableDesign, primaryKey: Key | undefined): Ddl;
  /**
   * Foreign keys from other tables have been dropped before this. Where that is not possible, children are dropped
   * before parents.
   */
  dropTable(table: TableName): Ddl;
  addPrimaryKey(table: TableDesign, key: Key): Ddl;
  addUnique(table: TableDesign, key: UniqueKey): Ddl;
  addIndex(table: TableDesign, index: Index): Ddl;
  setDefault(table: TableDesign, fallback: Default): Ddl;
  addCheck(table: TableDesign, check: Check): Ddl;
  /** Makes the column an identity column. `TransactionalTarget.advanceCounters` then sets its next value. */
  addCounter(table: TableDesign, column: Column): Ddl;
  addForeignKey(key: ForeignKey): Ddl;
  dropForeignKey(key: ForeignKey): Ddl;
  /** If the sequence `exists`, it only has to be moved to `next`. */
  putSequence(sequence: Sequence, exists: boolean): Ddl;
  createEnum?: (name: TableName, labels: string[]) => Ddl;
  /** Adds a label to the enum that is the column's type. */
  addLabel?: (column: Column, label: string) => Ddl;
}

/** A staged table on its way into a table that takes part in foreign keys. */
export interface LinkedLoad {
  table: TableName;
  work: TableName;
  columns: Column[];
  /** The table has rows, and they are to be replaced. */
  empties: boolean;
}

export interface LinkedLoads {
  /** Parents come before children. A layer has several tables only if they form a cycle. */
  layers: LinkedLoad[][];
  /** Every key from or to one of the tables. */
  keys: ForeignKey[];
  /** Without this, the engine chooses the best way. */
  emptyBy?: 'delete' | 'truncate';
}

export interface Sampling {
  percent: number;
  /** A table with fewer rows is read whole. */
  fewestRows: number;
  estimatedRows: number | undefined;
}

/** Some engines take constraints only when a table is created, so adding one means making the table again. */
export interface Remaking {
  /**
   * Makes the keys' tables again with these keys, and commits. For each key, it returns how the key differs from the
   * one that was asked for, or why it failed. `DdlWriter.addForeignKey` then only serves a dry run.
   */
  withKeys(target: Target, keys: ForeignKey[]): Promise<Map<ForeignKey, Ddl | Failure>>;
  /** Makes one table again with other constraints, and commits. It skips those that the table already has. */
  withConstraints(target: Target, table: TableName, clauses: string[]): Promise<void>;
}

/** How an engine describes and builds whole schemas. `baseSchemas` has the usual answers. */
export interface Schemas {
  spelling: Spelling;
  /** A schema is what a connection calls its database, so only that one is meant unless others are named. */
  schemaIsDatabase: boolean;
  /** The engine sees and makes only tables and their columns, and gives a new table its primary key. */
  isBare: boolean;
  /** What a new table should have from the start, because adding it later would copy the table or is not possible. */
  bornWith: ('key' | 'counter')[];
  /** The types for long values cannot be in a unique key, so its columns are designed like those of a primary key. */
  boundsUniqueKeys: boolean;
  /** The rows of tables in a cycle can be replaced only if their foreign keys are deferrable. */
  defersCycles: boolean;
  remaking?: Remaking;

  /** Lists the schemas, without the server's own. */
  listSchemas(catalog: Catalog): Promise<string[]>;
  /** This takes a few queries, however many tables there are. */
  describe(catalog: Catalog, schema: string): Promise<SchemaFacts>;
  /** Lists the keys from or to the schema's tables. It needs no rights beyond those of a transfer. */
  foreignKeys(catalog: Catalog, schema: string): Promise<ForeignKey[]>;
  /** Lists the keys that refer to a table's rows under the name of one of its partitions, or of its parent table. */
  keysToRelatives(catalog: Catalog, table: TableName): Promise<ForeignKey[]>;
  /** Samples the table, and gives `holds` to the columns whose declared type says too little. */
  profile(source: Source, table: TableName, columns: Column[], sampling: Sampling): Promise<Column[]>;

  naming(catalog: Catalog): Promise<Naming>;
  ddl(catalog: Catalog): DdlWriter;
  /** Empties and fills the tables inside the open transaction, with their keys intact. Returns the rows put into each. */
  publishLinked(target: TransactionalTarget, loads: LinkedLoads): Promise<Map<LinkedLoad, number>>;
}

/**
 * Take this lock before a transaction that may remake tables. Two such transactions would clash over a parent that they
 * share.
 */
export const REMAKING = 'remaking';

export const none = (why: string): Ddl => ({ statements: [], lacks: why });

export const ddl = (...statements: string[]): Ddl => ({ statements });

/** The same statements, with more ways in which they differ from the source. */
export function lacking(made: Ddl, ...reasons: (string | false | undefined)[]): Ddl {
  if (made.statements.length === 0) return made;
  return { ...made, lacks: [made.lacks, ...reasons].filter(Boolean).join(', and ') || undefined };
}

export function bareTable(name: TableName): TableSchema {
  return { name, uniques: [], indexes: [], defaults: [], checks: [], others: [] };
}
