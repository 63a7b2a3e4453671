import { addKey, baseSchemas, columnIn, COMMON_READS, standardCalls, standardDdl } from '../../sql/index.js';
import { ddl, type DdlWriter, none, type Schemas, type Spelling } from '../api/index.js';
import { describe, foreignKeys, keysToRelatives, listSchemas } from './describe.js';
import { publishLinked } from './linked.js';
import { counterStatements, NAME_BYTES } from './new-table.js';
import { dialect, literal, qualified, quote } from './sql.js';

const spelling: Spelling = {
  reads: {
    ...COMMON_READS,
    now: 'now',
    localtimestamp: 'now',
    transaction_timestamp: 'now',
    current_date: 'today',
    gen_random_uuid: 'uuid',
    uuid_generate_v4: 'uuid',
    length: 'length',
    char_length: 'length',
  },
  hasBooleans: true,
  call: standardCalls({
    utcnow: `(CURRENT_TIMESTAMP AT TIME ZONE 'UTC')`,
    uuid: 'gen_random_uuid()',
    length: 'char_length',
  }),
};

const standard = standardDdl(dialect);

const writer: DdlWriter = {
  ...standard,
  createTable({ name, columns }) {
    const definitions = columns.map(
      (column) => `${quote(column.name)} ${column.native}${column.nullable ? '' : ' NOT NULL'}`,
    );
    return ddl(`CREATE TABLE ${qualified(name)} (${definitions.join(', ')})`);
  },
  createEnum: (name, labels) => ddl(`CREATE TYPE ${qualified(name)} AS ENUM (${labels.map(literal).join(', ')})`),
  addLabel: ({ native }, label) => ddl(`ALTER TYPE ${native} ADD VALUE IF NOT EXISTS ${literal(label)}`),
  addUnique: (table, key) => addKey(dialect, table, key.nullsClash ? 'UNIQUE NULLS NOT DISTINCT' : 'UNIQUE', key),
  addIndex(table, index) {
    const columns = index.parts.map(({ column }) => quote(column));
    if (index.own) return standard.addIndex(table, index);
    if (index.kind === 'fulltext') {
      const words = `to_tsvector('simple', ${columns.map((column) => `coalesce(${column}, '')`).join(" || ' ' || ")})`;
      const { statements } = standard.addIndex(table, { ...index, own: `USING gin (${words})` });
      return { statements, lacks: `searches must be rewritten to use ${words}` };
    }
    if (index.kind === 'spatial' && columnIn(table, index.parts[0].column).type.kind === 'geometry')
      return standard.addIndex(table, { ...index, own: `USING gist (${columns.join(', ')})` });
    if (index.kind !== 'sorted' || !index.parts.some(({ prefix }) => prefix)) return standard.addIndex(table, index);
    // A long value may be too large for an index entry, and a unique prefix is stricter than a unique value. So the
    // index is on the prefix here too.
    const parts = index.parts.map(({ prefix }, i) => (prefix ? `substr(${columns[i]}, 1, ${prefix})` : columns[i]));
    return standard.addIndex(table, { ...index, own: `(${parts.join(', ')})` });
  },
  addCounter: ({ name }, column) => ddl(...counterStatements(name, column)),
  addForeignKey(key) {
    if (key.mode === 'disabled') return none('PostgreSQL has no disabled keys');
    return ddl(`${standard.addForeignKey(key).statements[0]}${key.mode === 'untrusted' ? ' NOT VALID' : ''}`);
  },
};

export const schemas: Schemas = {
  ...baseSchemas,
  spelling,
  listSchemas,
  describe,
  foreignKeys,
  keysToRelatives,
  naming: () =>
    Promise.resolve({
      longest: NAME_BYTES,
      unit: 'bytes',
      caselessTables: false,
      caselessColumns: false,
      reservedColumns: ['tableoid', 'xmin', 'cmin', 'xmax', 'cmax', 'ctid'],
      customaryCase: 'lower',
    }),
  ddl: () => writer,
  publishLinked,
};
