import {
  baseSchemas,
  COMMON_READS,
  keyColumns,
  sequenceOptions,
  standardCalls,
  standardDdl,
  undeferred,
  wholeIndex,
} from '../../sql/index.js';
import { isWholeNumber } from '../../types/index.js';
import {
  ddl,
  type Ddl,
  type DdlWriter,
  lacking,
  none,
  type Schemas,
  type Spelling,
  type TableDesign,
  type UniqueKey,
} from '../api/index.js';
import { addForeignKey, constraint, rebuildWithConstraints, rebuildWithKeys } from './constraints.js';
import { describe, foreignKeys, listSchemas } from './describe.js';
import { publishLinked } from './linked.js';
import { counterOf, planNewTable } from './shadow-table.js';
import { dialect, literal, qualified } from './sql.js';

/** DuckDB does not limit the length of names. This figure is far above the limit of any other engine. */
const NAME_CHARACTERS = 1024;

const spelling: Spelling = {
  reads: {
    ...COMMON_READS,
    now: 'now',
    get_current_timestamp: 'now',
    localtimestamp: 'now',
    current_date: 'today',
    today: 'today',
    uuid: 'uuid',
    uuidv4: 'uuid',
    gen_random_uuid: 'uuid',
    length: 'length',
    char_length: 'length',
  },
  hasBooleans: true,
  call: standardCalls({ utcnow: `timezone('UTC', CURRENT_TIMESTAMP)`, uuid: 'uuid()', length: 'length' }),
};

const standard = standardDdl(dialect);

/** DuckDB refuses to add a key to a table that has an index or that others refer to, so such a table is rebuilt. */
function addKeyOrRebuild({ name }: TableDesign, kind: string, key: UniqueKey): Ddl {
  const rebuilt = lacking(
    undeferred(key, ({ columns }) => constraint(name, `${kind} ${keyColumns(dialect, columns)}`)),
    key.nullsClash && 'it lets NULL repeat',
  );
  return { ...rebuilt, clause: undefined, otherwise: { code: 'Dependency', ddl: rebuilt } };
}

const writer: DdlWriter = {
  ...standard,
  createTable: ({ name, columns }) => ddl(...planNewTable(name, name, columns, []).create),
  createEnum: (name, labels) => ddl(`CREATE TYPE ${qualified(name)} AS ENUM (${labels.map(literal).join(', ')})`),
  addPrimaryKey: (table, key) => addKeyOrRebuild(table, 'PRIMARY KEY', key),
  addUnique: (table, key) => addKeyOrRebuild(table, 'UNIQUE', key),
  addIndex: (table, index) =>
    wholeIndex(dialect, index, {
      index: (whole) => standard.addIndex(table, whole),
      unique: (key) => addKeyOrRebuild(table, 'UNIQUE', key),
    }),
  addCheck: ({ name }, { sql }) => constraint(name, `CHECK (${sql})`),
  addCounter(table, { name, type }) {
    if (!isWholeNumber(type)) return none('only a whole number can count by itself');
    const sequence = counterOf(table.name, name);
    const { statements } = standard.setDefault(table, { column: name, sql: `nextval(${literal(sequence)})` });
    return ddl(`CREATE SEQUENCE IF NOT EXISTS ${sequence}`, ...statements);
  },
  addForeignKey,
  dropForeignKey: () => none('DuckDB drops a key only with its table'),
  // A sequence that serves a single column is described as that column's counter, so it may exist even though `exists`
  // is false.
  putSequence: (sequence, exists) =>
    ddl(
      exists
        ? `SELECT setval(${literal(qualified(sequence.name))}, ${sequence.next}, false)`
        : `CREATE SEQUENCE IF NOT EXISTS ${qualified(sequence.name)} ${sequenceOptions(sequence)}`,
    ),
};

export const schemas: Schemas = {
  ...baseSchemas,
  spelling,
  listSchemas,
  describe,
  foreignKeys,
  naming: () =>
    Promise.resolve({ longest: NAME_CHARACTERS, unit: 'characters', caselessTables: true, caselessColumns: true }),
  ddl: () => writer,
  remaking: { withKeys: rebuildWithKeys, withConstraints: rebuildWithConstraints },
  publishLinked,
};
