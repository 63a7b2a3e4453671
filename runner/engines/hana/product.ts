import type { TableName } from '../api/index.js';
import type { Product } from '../generic-sql/product.js';
import { type CatalogQueries, sqlDictionary } from '../generic-sql/sql-dictionary.js';
import { literal, qualified, quote, standardDialect } from '../generic-sql/sql.js';
import { typing } from './types.js';

const CREATE_TABLE = 'CREATE COLUMN TABLE';

function isTable({ schema, name }: TableName, schemaColumn = 'SCHEMA_NAME', nameColumn = 'TABLE_NAME'): string {
  return `${schemaColumn} = ${literal(schema)} AND ${nameColumn} = ${literal(name)}`;
}

/** A floating-point decimal has no scale in the catalog. */
const NATIVE = `DATA_TYPE_NAME || CASE
  WHEN DATA_TYPE_NAME = 'DECIMAL' AND SCALE IS NOT NULL THEN '(' || LENGTH || ',' || SCALE || ')'
  WHEN DATA_TYPE_NAME IN ('CHAR', 'VARCHAR', 'NCHAR', 'NVARCHAR', 'SHORTTEXT', 'BINARY', 'VARBINARY') THEN '(' || LENGTH || ')'
  ELSE '' END`;

const catalog: CatalogQueries = {
  schemas: 'SELECT SCHEMA_NAME FROM SYS.SCHEMAS',
  tables: (schema, start) => `SELECT SCHEMA_NAME, NAME, IS_STORED FROM (
      SELECT SCHEMA_NAME, TABLE_NAME AS NAME, CASE IS_TEMPORARY WHEN 'TRUE' THEN 0 ELSE 1 END AS IS_STORED FROM SYS.TABLES
        WHERE IS_USER_DEFINED_TYPE = 'FALSE'
      UNION ALL SELECT SCHEMA_NAME, VIEW_NAME, 0 FROM SYS.VIEWS)
    WHERE SCHEMA_NAME = ${schema === undefined ? 'CURRENT_SCHEMA' : literal(schema)}
      AND UPPER(LEFT(NAME, ${start.length})) = UPPER(${literal(start)})`,
  columns: (table) => `SELECT COLUMN_NAME, ${NATIVE}, CASE IS_NULLABLE WHEN 'TRUE' THEN 1 ELSE 0 END,
      CASE WHEN GENERATION_TYPE = 'ALWAYS AS IDENTITY' THEN 'always' WHEN GENERATION_TYPE LIKE 'BY DEFAULT%' THEN 'default'
        WHEN GENERATION_TYPE LIKE 'ALWAYS%' THEN 'computed' END, GENERATED_ALWAYS_AS
    FROM (SELECT COLUMN_NAME, DATA_TYPE_NAME, LENGTH, SCALE, IS_NULLABLE, GENERATION_TYPE, GENERATED_ALWAYS_AS, POSITION
        FROM SYS.TABLE_COLUMNS WHERE ${isTable(table)}
      UNION ALL SELECT COLUMN_NAME, DATA_TYPE_NAME, LENGTH, SCALE, IS_NULLABLE, NULL, NULL, POSITION FROM SYS.VIEW_COLUMNS
        WHERE ${isTable(table, 'SCHEMA_NAME', 'VIEW_NAME')})
    ORDER BY POSITION`,
  primaryKey: (table) =>
    `SELECT COLUMN_NAME FROM SYS.CONSTRAINTS WHERE ${isTable(table)} AND IS_PRIMARY_KEY = 'TRUE' ORDER BY POSITION`,
  referrers: (table) => `SELECT DISTINCT SCHEMA_NAME || '.' || TABLE_NAME FROM SYS.REFERENTIAL_CONSTRAINTS
    WHERE ${isTable(table, 'REFERENCED_SCHEMA_NAME', 'REFERENCED_TABLE_NAME')} AND NOT (${isTable(table)})`,
};

const standard = standardDialect(typing, CREATE_TABLE);

export const hana: Product = {
  ...typing,
  name: 'hana',
  dialect: {
    ...standard,
    addColumn: (name, native) => `ADD (${name} ${native})`,
    // HANA does not accept a column list on a subquery's alias, so WITH names the columns.
    subquery: (query, names) =>
      names
        ? { opening: `WITH "q" (${names.map(quote).join(', ')}) AS (\n${query}\n)`, from: '"q"' }
        : standard.subquery(query),
    limit: (select, rows) => `${select} LIMIT ${rows}`,
    keyLiteral: (text, type) => `${type.kind === 'text' ? 'N' : ''}${standard.keyLiteral(text, type)}`,
    stateTypes: { instant: 'TIMESTAMP', text: 'NVARCHAR(1000)', bigint: 'BIGINT' },
  },
  dictionary: sqlDictionary(catalog),
  problems: { 131: 'busy', 146: 'busy', 258: 'denied', 259: 'missing', 288: 'exists' },

  setUp: ({ lockMs, searchPath }) => [
    `SET TRANSACTION LOCK WAIT TIMEOUT ${lockMs}`,
    // A DELETE must see the rows committed by a run that held the table's lock before this one.
    'SET TRANSACTION ISOLATION LEVEL READ COMMITTED',
    ...(searchPath ? [`SET SCHEMA ${quote(/^"(.+)"$/.exec(searchPath)?.[1] ?? searchPath.toUpperCase())}`] : []),
  ],
  // The start time distinguishes a database from its copies.
  identify: `SELECT VERSION, DATABASE_NAME, CURRENT_USER, CURRENT_SCHEMA, CURRENT_CONNECTION,
    SYSTEM_ID || ' ' || HOST || ' ' || TO_VARCHAR(START_TIME) FROM SYS.M_DATABASE`,
  boundsLockWaits: true,
  working: ({ id }) =>
    `SELECT 1 FROM SYS.M_CONNECTIONS WHERE CONNECTION_ID = ${BigInt(id)} AND CONNECTION_STATUS IN ('RUNNING', 'QUEUEING')`,
  terminate: ({ id }) => `ALTER SYSTEM DISCONNECT SESSION ${literal(id)}`,

  snapshot: () => ['SET TRANSACTION ISOLATION LEVEL REPEATABLE READ'],
  exactAsTyped: true,
  rowFilter: (table) => `SELECT 'analytic privileges' FROM SYS.VIEWS
    WHERE ${isTable(table, 'SCHEMA_NAME', 'VIEW_NAME')} AND HAS_STRUCTURED_PRIVILEGE_CHECK = 'TRUE'`,
  estimate: (table) => `SELECT RECORD_COUNT FROM SYS.M_TABLES WHERE ${isTable(table)}`,

  dependents: (table) => `SELECT TRIGGER_EVENT, TRIGGER_NAME FROM SYS.TRIGGERS
    WHERE ${isTable(table, 'SUBJECT_TABLE_SCHEMA', 'SUBJECT_TABLE_NAME')} AND IS_ENABLED = 'TRUE'`,
  // This lock does not block readers.
  lockTable: (table) => `LOCK TABLE ${table} IN EXCLUSIVE MODE`,
  createTable: CREATE_TABLE,
  shapedLike: (select) => `AS (${select}) WITH NO DATA`,
  rename: (from, to) => `RENAME TABLE ${qualified(from)} TO ${qualified(to)}`,
  holdDdl: 'SET TRANSACTION AUTOCOMMIT DDL OFF',
};
