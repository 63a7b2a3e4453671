import {
  baseSchemas,
  columnIn,
  COMMON_READS,
  isInstant,
  standardDdl,
  wholeIndex,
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
  lacking,
  none,
  type Schemas,
  type Spelling,
  type TableDesign,
  type UniqueKey,
} from '../api/index.js';
import { describe, foreignKeys, listSchemas, portableName } from './describe.js';
import { publishLinked } from './linked.js';
import { profile } from './profile.js';
import { planNewTable } from './shadow-table.js';
import { dialect, qualified, quote, textLiteral } from './sql.js';
import { isLob } from './types.js';

const NAME_BYTES = 128;
const KEY_EXISTS = 'ORA-02261';
const STATES: Record<ForeignKey['mode'], string> = {
  trusted: '',
  untrusted: ' ENABLE NOVALIDATE',
  disabled: ' DISABLE',
};

function call(name: Builtin, argument: string | undefined, into: ColumnType | undefined): string | undefined {
  switch (name) {
    case 'now':
      return isInstant(into) ? 'CURRENT_TIMESTAMP' : 'LOCALTIMESTAMP';
    case 'utcnow':
      return isInstant(into) ? 'CURRENT_TIMESTAMP' : 'SYS_EXTRACT_UTC(SYSTIMESTAMP)';
    case 'today':
      return 'TRUNC(CURRENT_DATE)';
    // SYS_GUID does not generate valid UUIDs.
    case 'uuid':
      return undefined;
    default:
      return `${name.toUpperCase()}(${argument})`;
  }
}

/**
 * Oracle would parse a plain string by the date format of whichever session inserts a row, so a typed literal is used.
 */
function literal(text: string, type: ColumnType): string {
  if (type.kind !== 'timestamp') return textLiteral(text);
  return `${text.includes(':') ? 'TIMESTAMP' : 'DATE'} ${dialect.literal(text)}`;
}

const spelling: Spelling = {
  reads: {
    ...COMMON_READS,
    sysdate: 'now',
    systimestamp: 'now',
    current_date: 'now',
    localtimestamp: 'now',
    length: 'length',
  },
  emptyIsNull: true,
  hasBooleans: true,
  call,
  literal,
};

const standard = standardDdl(dialect);

/** In Oracle, two rows violate a unique key if they are equal in the columns that are not NULL, unless all are NULL. */
function addUnique(table: TableDesign, key: UniqueKey): Ddl {
  const isPartlyNullable = key.columns.length > 1 && key.columns.some((name) => columnIn(table, name).nullable);
  const made = lacking(
    standard.addUnique(table, key),
    key.nullsClash
      ? 'it lets NULL repeat'
      : isPartlyNullable && 'rows that are NULL in only some of its columns can clash',
  );
  return { ...made, otherwise: { code: KEY_EXISTS, ddl: none('another key has the same columns') } };
}

function addIndex(table: TableDesign, index: Index): Ddl {
  const lob = index.kind === 'sorted' && index.parts.map(({ column }) => columnIn(table, column)).find(isLob);
  if (lob) return none(`Oracle cannot index ${lob.name}, which is a ${lob.native}`);
  return wholeIndex(dialect, index, {
    index: (whole) => standard.addIndex(table, whole),
    unique: (key) => addUnique(table, key),
  });
}

function addForeignKey(key: ForeignKey): Ddl {
  return withActions(key, { onDelete: ['CASCADE', 'SET NULL'], onUpdate: [] }, (kept) =>
    ddl(standard.addForeignKey({ ...kept, name: portableName(key.name) }).statements[0] + STATES[key.mode]),
  );
}

const writer: DdlWriter = {
  ...standard,
  createSchema: () => none('a schema is a user here'),
  createTable: ({ name, columns }) => ddl(...planNewTable(name, name, columns, []).create),
  addUnique,
  addIndex,
  setDefault({ name }, { column, sql, sequence }) {
    const value = sequence ? `${qualified(sequence)}.NEXTVAL` : sql;
    return ddl(`ALTER TABLE ${qualified(name)} MODIFY (${quote(column)} DEFAULT ${value})`);
  },
  addCounter: () => none('Oracle gives an identity only to a new column. Run create together with copy_default'),
  addForeignKey,
  // A sequence that cycles must cache fewer values than one cycle has.
  putSequence: ({ name, next, increment, min, max, cycles }, exists) =>
    ddl(
      exists
        ? `ALTER SEQUENCE ${qualified(name)} RESTART START WITH ${next}`
        : `CREATE SEQUENCE ${qualified(name)} START WITH ${next} INCREMENT BY ${increment} MINVALUE ${min} MAXVALUE ${max}${cycles ? ' CYCLE NOCACHE' : ''}`,
    ),
};

export const schemas: Schemas = {
  ...baseSchemas,
  spelling,
  schemaIsDatabase: true,
  bornWith: ['counter'],
  boundsUniqueKeys: true,
  defersCycles: true,
  listSchemas,
  describe,
  foreignKeys,
  profile,
  naming: () => Promise.resolve({ longest: NAME_BYTES, unit: 'bytes', caselessTables: false, caselessColumns: false }),
  ddl: () => writer,
  publishLinked,
};
