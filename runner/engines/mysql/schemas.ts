import { baseSchemas, columnIn, COMMON_READS, standardDdl, undeferred, withActions } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import {
  type Builtin,
  type Catalog,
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
} from '../api/index.js';
import { describe, foreignKeys, isMariaDb, listSchemas } from './describe.js';
import { planNewTable } from './new-table.js';
import { dialect, qualified, quote } from './sql.js';
import type { MysqlTarget } from './target.js';

const NAME_CHARACTERS = 64;
const ACTIONS: KeyAction[] = ['RESTRICT', 'CASCADE', 'SET NULL'];
/** The characters that fit in one InnoDB index at four bytes each, less some room for parts of fixed size. */
const INDEX_CHARACTERS = 750;

const CALLS: Record<Builtin, string> = {
  now: 'CURRENT_TIMESTAMP',
  utcnow: 'UTC_TIMESTAMP',
  today: 'CURDATE()',
  uuid: 'UUID()',
  length: 'CHAR_LENGTH',
  lower: 'LOWER',
  upper: 'UPPER',
  abs: 'ABS',
};

const spelling: Spelling = {
  reads: {
    ...COMMON_READS,
    now: 'now',
    utc_timestamp: 'utcnow',
    curdate: 'today',
    uuid: 'uuid',
    char_length: 'length',
    lcase: 'lower',
    ucase: 'upper',
  },
  backslashEscapes: true,
  call(name, argument, into) {
    if (name !== 'now' && name !== 'utcnow')
      return argument === undefined ? CALLS[name] : `${CALLS[name]}(${argument})`;
    if (into?.kind !== 'timestamp') return CALLS.today;
    // An instant is kept as a DATETIME in UTC, whatever the zone of the session that inserts it.
    return `${CALLS[into.zone === 'utc' && into.minSecond === undefined ? 'utcnow' : name]}(${into.fractionDigits})`;
  },
};

const standard = standardDdl(dialect);

const restated = ({ name, native, nullable }: Column): string =>
  `MODIFY ${quote(name)} ${native} ${nullable ? 'NULL' : 'NOT NULL'}`;

function lengthOf({ type }: Column): number {
  if (type.kind === 'text') return type.labels ? 0 : (type.maxChars ?? Infinity);
  if (type.kind === 'binary') return (type.maxBytes ?? Infinity) / 4;
  return type.kind === 'json' ? Infinity : 0;
}

function addIndex(table: TableDesign, index: Index): Ddl {
  if (index.kind === 'other') return none('the target has no such kind of index');
  if (index.where && index.unique) return none('MySQL has no partial indexes');
  const lengths = index.parts.map(({ column, prefix }) => prefix ?? lengthOf(columnIn(table, column)));
  const tooLong = index.kind === 'sorted' && !index.unique && lengths.reduce((a, b) => a + b) > INDEX_CHARACTERS;
  const share = Math.floor(INDEX_CHARACTERS / lengths.filter(Boolean).length);
  const parts = index.parts.map(({ column, descending, prefix }, i) => {
    const length = tooLong && lengths[i] > share ? share : prefix;
    return `${quote(column)}${length ? `(${length})` : ''}${descending ? ' DESC' : ''}`;
  });
  const kind = index.unique ? 'UNIQUE ' : index.kind === 'sorted' ? '' : `${index.kind.toUpperCase()} `;
  return {
    statements: [`CREATE ${kind}INDEX ${quote(index.name)} ON ${qualified(table.name)} (${parts.join(', ')})`],
    lacks: index.where && 'it covers all rows, as MySQL has no partial indexes',
  };
}

function addForeignKey(key: ForeignKey): Ddl {
  if (key.mode === 'disabled') return none('MySQL has no disabled keys');
  if ([key.onDelete, key.onUpdate].includes('SET DEFAULT')) return none('InnoDB has no SET DEFAULT');
  const add = (kept: ForeignKey): Ddl => {
    const { statements } = standard.addForeignKey(kept);
    return key.mode === 'trusted'
      ? ddl(...statements)
      : ddl('SET foreign_key_checks = 0', ...statements, 'SET foreign_key_checks = 1');
  };
  return withActions(key, { onDelete: ACTIONS, onUpdate: ACTIONS }, (kept) => undeferred(kept, add));
}

function writerFor(catalog: Catalog): DdlWriter {
  const hasSequences = isMariaDb(catalog);
  return {
    ...standard,
    createSchema: (name) => ddl(`CREATE DATABASE ${quote(name)} CHARACTER SET utf8mb4`),
    createTable: ({ name, columns }, key) => ddl(...planNewTable(name, name, columns, key?.columns ?? []).create),
    addPrimaryKey: (table, key) => undeferred(key, (immediate) => standard.addPrimaryKey(table, immediate)),
    addUnique: (table, key) =>
      lacking(
        undeferred(key, (immediate) => standard.addUnique(table, immediate)),
        key.nullsClash && 'it lets NULL repeat',
      ),
    addIndex,
    setDefault(table, { column, sql, sequence, onUpdate }) {
      if (sequence && !hasSequences) return none('MySQL has no sequences');
      const value = sequence ? `NEXTVAL(${qualified(sequence)})` : sql;
      const design = columnIn(table, column);
      const alter = `ALTER TABLE ${qualified(table.name)}`;
      if (onUpdate) return ddl(`${alter} ${restated(design)}${value ? ` DEFAULT ${value}` : ''} ON UPDATE ${onUpdate}`);
      // MySQL needs parentheses around a default that is an expression, and around any default of a TEXT, BLOB or JSON
      // column.
      const isConstant = /^[-\d']/.test(value!) && lengthOf(design) < Infinity;
      return ddl(`${alter} ALTER ${quote(column)} SET DEFAULT ${isConstant ? value : `(${value})`}`);
    },
    addCounter(table, column) {
      if (!/^\w*int\b/.test(column.native)) return none('only an integer can count by itself');
      if (table.columns.some(({ counter }) => counter !== undefined)) return none('a table has only one counter');
      return ddl(`ALTER TABLE ${qualified(table.name)} ${restated(column)} AUTO_INCREMENT`);
    },
    addForeignKey,
    dropForeignKey: (key) => ddl(`ALTER TABLE ${qualified(key.table)} DROP FOREIGN KEY ${quote(key.name)}`),
    // MariaDB's sequences cannot use the lowest and the highest BIGINT.
    putSequence: ({ min, max, ...sequence }, exists) =>
      hasSequences
        ? standard.putSequence(
            {
              ...sequence,
              min: BigInt(min) < 1n - 2n ** 63n ? String(1n - 2n ** 63n) : min,
              max: BigInt(max) > 2n ** 63n - 2n ? String(2n ** 63n - 2n) : max,
            },
            exists,
          )
        : none('MySQL has no sequences'),
  };
}

export const schemas: Schemas = {
  ...baseSchemas,
  spelling,
  schemaIsDatabase: true,
  bornWith: ['key', 'counter'],
  listSchemas,
  describe,
  foreignKeys,
  naming: async (catalog) => ({
    longest: NAME_CHARACTERS,
    unit: 'characters',
    caselessTables: (await catalog.query('SELECT @@lower_case_table_names'))[0][0] !== '0',
    caselessColumns: true,
    barred: /[\u{10000}-\u{10ffff}]/gu,
    namedPerTable: ['index', 'unique'],
  }),
  ddl: writerFor,
  publishLinked: (target, loads) => (target as MysqlTarget).publishLinked(loads),
};
