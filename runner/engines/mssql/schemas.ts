import {
  baseSchemas,
  columnIn,
  COMMON_READS,
  foreignKeyClause,
  isInstant,
  sequenceOptions,
  standardDdl,
  undeferred,
  withActions,
} from '../../sql/index.js';
import type { ColumnType } from '../../types/index.js';
import {
  type Builtin,
  ddl,
  type Ddl,
  type DdlWriter,
  type ForeignKey,
  type Index,
  type KeyAction,
  lacking,
  none,
  type Schemas,
  type Spelling,
  type TableDesign,
  type UniqueKey,
} from '../api/index.js';
import { describe, foreignKeys, listSchemas } from './describe.js';
import { publishLinked } from './linked.js';
import { createTable, LONGEST_NAME } from './shadow-table.js';
import { dialect, qualified, quote } from './sql.js';

const ACTIONS: KeyAction[] = ['CASCADE', 'SET NULL', 'SET DEFAULT'];
const SEVERAL_CASCADE_PATHS = '1785';
const UNINDEXABLE = /\(max\)|^(n?text|image|xml|geometry|geography)\b/;

function call(name: Builtin, argument: string | undefined, into: ColumnType | undefined): string {
  switch (name) {
    case 'now':
      return isInstant(into) ? 'SYSDATETIMEOFFSET()' : 'SYSDATETIME()';
    case 'utcnow':
      return 'SYSUTCDATETIME()';
    case 'today':
      return 'CAST(SYSDATETIME() AS date)';
    case 'uuid':
      return into?.kind === 'text' ? 'LOWER(NEWID())' : 'NEWID()';
    // LEN ignores trailing spaces, and most collations count a character past U+FFFF as two. So a full stop is
    // appended, and the text is measured in a collation that supports such characters.
    case 'length':
      return `(LEN((CAST(${argument} AS nvarchar(max)) + N'.') COLLATE Latin1_General_100_CI_AS_SC) - 1)`;
    default:
      return `${name.toUpperCase()}(${argument})`;
  }
}

const spelling: Spelling = {
  reads: {
    ...COMMON_READS,
    getdate: 'now',
    sysdatetime: 'now',
    sysdatetimeoffset: 'now',
    getutcdate: 'utcnow',
    sysutcdatetime: 'utcnow',
    newid: 'uuid',
    newsequentialid: 'uuid',
  },
  bracketedNames: true,
  call,
};

const standard = standardDdl(dialect);

/**
 * A unique key in SQL Server accepts NULL only once. A key that must allow repeated NULLs therefore becomes a filtered
 * index, which no foreign key can refer to.
 */
function addIndex(table: TableDesign, index: Index): Ddl {
  if (index.own || index.kind !== 'sorted') return standard.addIndex(table, index);
  const columns = index.parts.map(({ column }) => columnIn(table, column));
  const long = columns.find(({ native }) => UNINDEXABLE.test(native));
  if (long) return none(`SQL Server cannot index ${long.name}, which is ${long.native.split(' ')[0]}`);
  const prefixed = index.unique && index.parts.some(({ prefix }) => prefix) && 'it compares whole values';
  const nullable = index.unique ? columns.filter((column) => column.nullable) : [];
  if (nullable.length > 0 && index.isReferred && !index.where)
    return lacking(standard.addIndex(table, index), 'it takes NULL only once, as foreign keys refer to it', prefixed);
  const conditions = [
    ...(index.where ? [`(${index.where})`] : []),
    ...nullable.map(({ name }) => `${quote(name)} IS NOT NULL`),
  ];
  return lacking(standard.addIndex(table, { ...index, where: conditions.join(' AND ') }), prefixed);
}

function addUnique(table: TableDesign, key: UniqueKey): Ddl {
  const { name, columns, nullsClash, isReferred } = key;
  if (nullsClash || !columns.some((column) => columnIn(table, column).nullable)) return standard.addUnique(table, key);
  return addIndex(table, {
    name,
    unique: true,
    kind: 'sorted',
    parts: columns.map((column) => ({ column })),
    isReferred,
  });
}

function addInMode(key: ForeignKey): Ddl {
  const alter = `ALTER TABLE ${qualified(key.table)}`;
  const add = `${alter}${key.mode === 'trusted' ? '' : ' WITH NOCHECK'} ADD ${foreignKeyClause(dialect, key)}`;
  return key.mode === 'disabled' ? ddl(add, `${alter} NOCHECK CONSTRAINT ${quote(key.name)}`) : ddl(add);
}

/**
 * SQL Server refuses a referential action that could reach a table twice, by two paths or around a cycle. The key is
 * then added without its actions.
 */
function addForeignKey(key: ForeignKey): Ddl {
  const having = (actions: KeyAction[]): Ddl =>
    withActions(key, { onDelete: actions, onUpdate: actions }, (kept) => undeferred(kept, addInMode));
  const bare = lacking(having([]), 'SQL Server allows none that could reach a table twice');
  return { ...having(ACTIONS), otherwise: { code: SEVERAL_CASCADE_PATHS, ddl: bare } };
}

const writer: DdlWriter = {
  ...standard,
  createTable: ({ name, columns }) => ddl(createTable(name, columns)),
  addPrimaryKey: (table, key) => undeferred(key, (immediate) => standard.addPrimaryKey(table, immediate)),
  addUnique: (table, key) => undeferred(key, (immediate) => addUnique(table, immediate)),
  addIndex,
  setDefault({ name }, { column, sql, sequence }) {
    const value = sequence ? `NEXT VALUE FOR ${qualified(sequence)}` : sql;
    return ddl(`ALTER TABLE ${qualified(name)} ADD DEFAULT (${value}) FOR ${quote(column)}`);
  },
  addCounter: () => none('SQL Server gives an identity only to a new table. Run create together with copy_default'),
  addForeignKey,
  putSequence: (sequence, exists) =>
    exists
      ? standard.putSequence(sequence, true)
      : ddl(`CREATE SEQUENCE ${qualified(sequence.name)} AS bigint ${sequenceOptions(sequence)}`),
};

export const schemas: Schemas = {
  ...baseSchemas,
  spelling,
  bornWith: ['counter'],
  boundsUniqueKeys: true,
  listSchemas,
  describe,
  foreignKeys,
  // SQL Server compares names by the database's collation, so comparing two literals shows whether case matters.
  async naming(catalog) {
    const caseless = (await catalog.query(`SELECT 1 WHERE N'a' = N'A'`)).length > 0;
    return {
      longest: LONGEST_NAME,
      unit: 'characters',
      caselessTables: caseless,
      caselessColumns: caseless,
      namedPerTable: ['index'],
    };
  },
  ddl: () => writer,
  publishLinked,
};
