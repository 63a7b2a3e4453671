import { NANOS_PER_DAY, toDays } from '../../../batch/index.js';
import type { Endpoint } from '../../../connection/index.js';
import { Failure, quoted } from '../../../errors.js';
import type { Calendar, Column } from '../../../types/index.js';
import { sqlDictionary } from '../../generic-sql/sql-dictionary.js';
import { qualified, quote, standardDialect } from '../../generic-sql/sql.js';
import { STANDARD_TYPES, text, time, timestamp } from '../../generic-sql/types.js';
import type { Typing } from '../../generic-sql/typing.js';
import { SEQUENCE_OF_ATTRIBUTE, treeOf } from '../../postgres/catalog.js';
import { dialect, literal, oidOf } from '../../postgres/sql.js';
import { nativeTypes } from '../../postgres/types.js';
import { BASICS, type Profile } from './standard.js';

const SSL_MODES = {
  off: 'disable',
  offered: 'prefer',
  trust: 'require',
  'verify-ca': 'verify-ca',
  verify: 'verify-full',
};

const until = (year: number): Calendar => ({
  minDay: toDays(-4713, 11, 24),
  maxDay: toDays(year, 12, 31),
  holdsInfinity: true,
});

/** The keys are the names that `format_type` returns, and those that the native engine creates. */
const types: Typing['types'] = {
  BOOLEAN: STANDARD_TYPES.BOOLEAN,
  SMALLINT: STANDARD_TYPES.SMALLINT,
  INTEGER: STANDARD_TYPES.INTEGER,
  BIGINT: STANDARD_TYPES.BIGINT,
  NUMERIC: (precision, scale = 0) =>
    precision
      ? { kind: 'decimal', precision, scale, specials: 'nan' }
      : { kind: 'decimal', precision: 131_072 + 16_383, scale: 16_383, unconstrained: true, specials: 'all' },
  REAL: () => ({ kind: 'float', bits: 32, specials: true }),
  'DOUBLE PRECISION': () => ({ kind: 'float', bits: 64, specials: true }),
  BYTEA: STANDARD_TYPES.BLOB,
  DATE: () => ({ kind: 'date', ...until(5_874_897) }),
  INTERVAL: (fractionDigits = 6) => ({ kind: 'interval', fractionDigits }),
  UUID: () => ({ kind: 'uuid' }),
  JSON: () => ({ kind: 'json', holdsNul: true }),
  JSONB: () => ({ kind: 'json', parsed: true }),
};
for (const name of ['TEXT', 'VARCHAR', 'CHARACTER VARYING']) types[name] = (maxChars) => text({ maxChars });
for (const name of ['BPCHAR', 'CHAR', 'CHARACTER']) types[name] = STANDARD_TYPES.CHAR;
for (const name of ['TIME', 'TIME WITHOUT TIME ZONE']) types[name] = (digits = 6) => time(digits, NANOS_PER_DAY);
for (const name of ['TIMESTAMP', 'TIMESTAMP WITHOUT TIME ZONE', 'TIMESTAMPTZ', 'TIMESTAMP WITH TIME ZONE'])
  types[name] = (digits = 6) => timestamp(digits, /TZ|WITH /.test(name) ? 'utc' : 'none', until(294_276));

const typing: Typing = {
  types,
  design: (type) => (type.kind === 'array' ? 'json' : nativeTypes(type).at(type.kind === 'geometry' ? -1 : 0)!),
  print: (expression, { kind }) => (kind === 'binary' ? `encode(${expression}, 'hex')` : `CAST(${expression} AS text)`),
  bind: ({ type, native }) =>
    type.kind === 'binary' ? "decode(CAST(? AS text), 'hex')" : `CAST(CAST(? AS text) AS ${native})`,
  // The driver reports timestamptz as timestamp and guesses a numeric's precision, so the server is asked for the type.
  typeOf: (expression) => `format_type(pg_typeof(${expression}), -1)`,
  hasType: (native) => `SELECT 1 FROM pg_type WHERE oid = to_regtype(${literal(native)}) AND typtype <> 'p'`,
  hex: true,
};

const holderOf = (tag: string): string => `SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND granted
  AND objsubid = 1 AND (classid::bigint << 32) + objid::bigint = ${tag}
  AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`;

function setUp({ side, lockMs, visibleRowsOnly }: Endpoint, tag: string): string[] {
  const settings = Object.entries({
    statement_timeout: 0,
    transaction_timeout: 0,
    idle_in_transaction_session_timeout: 0,
    idle_session_timeout: 0,
    lock_timeout: lockMs,
    row_security: visibleRowsOnly ? 'on' : 'off',
    default_transaction_isolation: 'read committed',
    standard_conforming_strings: 'on',
    extra_float_digits: 3,
    datestyle: 'ISO',
    intervalstyle: 'iso_8601',
    jit: 'off',
    // These settings end the session, and so release its locks, if rowferry is killed or disconnected.
    client_connection_check_interval: 500,
    tcp_keepalives_idle: 30,
    ...(side === 'source' && { default_transaction_read_only: 'on' }),
  }).map(([name, value]) => `('${name}', '${value}')`);
  return [
    `SELECT set_config(name, value, false) FROM (VALUES ${settings.join(', ')}) AS s(name, value)
      WHERE current_setting(name, true) IS NOT NULL
        AND NOT (name = 'client_connection_check_interval' AND version() ~* 'windows|mingw|msvc|Visual C')`,
    `SELECT 1 FROM pg_advisory_lock(${tag})`,
  ];
}

const standard = standardDialect(typing);

function selectValue(column: Column): string {
  if (column.native !== 'lo') return standard.selectValue(column);
  throw new Failure(
    'UNSUPPORTED_TYPE',
    `Column ${quoted(column.name)} holds only the ids of large objects. Select lo_get() of it in --query, or use postgres://.`,
    { column: column.name },
  );
}

const KEYWORDS = `Servername Server Port Database Username Password SSLmode pqopt ConnSettings ReadOnly Protocol
  FakeOidIndex ShowOidColumn RowVersioning ShowSystemTables Fetch UnknownSizes MaxVarcharSize MaxLongVarcharSize Debug
  CommLog UseDeclareFetch TextAsLongVarchar UnknownsAsLongVarchar BoolsAsChar Parse ExtraSysTablePrefixes LFConversion
  UpdatableCursors TrueIsMinus1 BI ByteaAsLongVarBinary UseServerSidePrepare LowerCaseIdentifier KeepaliveTime
  KeepaliveInterval NumericAs OptionalErrors FetchRefcursors XaOpt BatchSize IgnoreTimeout UniqueIndex Socket Optimizer
  Ksqo CancelAsFreeStmt DisallowPremature GssAuthUseGSS Trace TraceFile AB CA CX DA`.split(/\s+/);
/** The driver abbreviates its keywords in the strings that it writes itself. */
const ABBREVIATIONS = [...'ABCD'].flatMap((letter) => [...'0123456789'].map((digit) => letter + digit));

export const postgres: Profile = {
  ...BASICS,
  ...typing,
  name: 'odbc-postgres',
  knownKeywords: [...KEYWORDS, ...ABBREVIATIONS],
  dialect: {
    ...standard,
    ...dialect,
    selectValue,
    // Even with IF NOT EXISTS, one of two runs that start together would fail, so the generic statement is used.
    createStateTable: (table, columns) => standard.createStateTable(table, columns),
  },
  // Two sessions that create one table at once collide on a unique index of the catalog.
  problems: {
    42501: 'denied',
    '55P03': 'busy',
    '42P07': 'exists',
    23505: 'exists',
    42710: 'exists',
  },

  connection: ({ tls }, caFile, own) => ({
    // The driver would otherwise wrap statements in savepoints, change line ends, and cut text at 255 characters.
    needed: {
      Protocol: '7.4-0',
      LFConversion: '0',
      TextAsLongVarchar: '1',
      UnknownSizes: '2',
      UseDeclareFetch: '0',
      UseServerSidePrepare: '1',
      Parse: '0',
    },
    secured: own.get('pqopt')?.includes('sslmode') ? {} : { SSLmode: SSL_MODES[tls.mode] },
    env: {
      PGCLIENTENCODING: 'UTF8',
      PGAPPNAME: 'rowferry',
      ...(caFile && (tls.ca || !own.get('sslmode')) && { PGSSLROOTCERT: caFile }),
    },
  }),
  setUp,
  identify: 'SELECT version(), current_database(), current_user, current_schema()',
  boundsLockWaits: true,
  working: ({ tag }) => `SELECT 1 FROM pg_stat_activity WHERE pid IN (${holderOf(tag)})
    AND state NOT LIKE 'idle%' AND coalesce(wait_event_type, '') <> 'Client'`,
  terminate: ({ tag }) => `SELECT pg_terminate_backend(pid) FROM (${holderOf(tag)}) AS holder`,
  sees: holderOf,

  dictionary: sqlDictionary({
    schemas: 'SELECT nspname FROM pg_namespace',
    tables: (schema, start) => `SELECT nspname, relname, (relkind IN ('r', 'p') AND relpersistence <> 't')::int
      FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
      WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND ${start ? `starts_with(lower(relname::text COLLATE "default"), lower(${literal(start)}))` : 'NOT relispartition'}
        AND ${schema === undefined ? 'pg_table_is_visible(c.oid)' : `nspname = ${literal(schema)}`}`,
    columns: (table) => `SELECT attname,
        CASE WHEN typtype = 'd' AND typname <> 'lo' THEN format_type(typbasetype, typtypmod) ELSE format_type(atttypid, atttypmod) END,
        (NOT attnotnull)::int,
        CASE WHEN attgenerated <> '' THEN 'computed' WHEN ${SEQUENCE_OF_ATTRIBUTE} IS NOT NULL THEN 'default' END,
        CASE WHEN attgenerated <> '' THEN (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE (adrelid, adnum) = (attrelid, attnum)) END
      FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid
      WHERE attrelid = ${oidOf(table)} AND attnum > 0 AND NOT attisdropped ORDER BY attnum`,
    primaryKey: (table) => `SELECT attname FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid
      WHERE conrelid = ${oidOf(table)} AND contype = 'p' AND attnum = ANY (conkey) ORDER BY array_position(conkey, attnum)`,
    referrers: (table) => `WITH family AS (${treeOf(table)}) SELECT DISTINCT conrelid::regclass::text FROM pg_constraint
      WHERE contype = 'f' AND confrelid IN (TABLE family) AND conrelid NOT IN (TABLE family)`,
  }),
  estimate: (table) => `SELECT sum(CASE WHEN reltuples > 0 THEN reltuples ELSE pg_relation_size(oid) / 128 END)::bigint
    FROM pg_class WHERE oid IN (${treeOf(table)}) AND relkind IN ('r', 'm')`,

  snapshot: (token) => [
    'SET TRANSACTION ISOLATION LEVEL REPEATABLE READ',
    ...(token ? [`SET TRANSACTION SNAPSHOT ${literal(token)}`] : []),
  ],
  exportSnapshot: 'SELECT pg_export_snapshot()',
  declaresCursors: true,
  keepsOrder: true,

  dependents: (
    table,
  ) => `SELECT concat(CASE WHEN tgtype & 4 <> 0 THEN 'INSERT' END, CASE WHEN tgtype & 8 <> 0 THEN 'DELETE' END), tgname::text
      FROM pg_trigger WHERE tgrelid IN (${treeOf(table)}) AND NOT tgisinternal AND tgenabled <> 'D'
    UNION SELECT CASE ev_type WHEN '3' THEN 'INSERT' ELSE 'DELETE' END, rulename::text FROM pg_rewrite
      WHERE ev_class = ${oidOf(table)} AND ev_enabled <> 'D' AND ev_type IN ('3', '4')
    UNION SELECT 'child', inhrelid::regclass::text FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid
      WHERE inhparent = ${oidOf(table)} AND NOT relispartition`,
  may(right, table, columns) {
    const tests = columns.map((name) => `has_column_privilege(${oidOf(table)}, ${literal(name)}, '${right}')`);
    return `SELECT 1 WHERE ${right === 'INSERT' ? tests.join(' AND ') : `has_table_privilege(${oidOf(table)}, '${right}')`}`;
  },
  mayCreate: (schema) => `SELECT 1 WHERE has_schema_privilege(${literal(schema)}, 'CREATE')`,
  lockRun: (key, wait) =>
    `SELECT 1 ${wait ? 'FROM pg_advisory_lock' : 'WHERE pg_try_advisory_lock'}(${BigInt(`0x${key}`)})`,
  lockTable: (table) => `LOCK TABLE ${table} IN SHARE ROW EXCLUSIVE MODE`,
  valuesPerInsert: 1000,
  overriding: 'OVERRIDING SYSTEM VALUE',
  identity: {
    clause: 'GENERATED BY DEFAULT AS IDENTITY',
    advance: (table, { name, counter }) => `SELECT setval(seqrelid, least(used, seqmax))
      FROM pg_attribute a JOIN pg_sequence ON seqrelid = ${SEQUENCE_OF_ATTRIBUTE},
        (SELECT greatest(max(${quote(name)})::bigint, ${BigInt(counter ?? 1) - 1n}) AS used FROM ${qualified(table)}) AS loaded
      WHERE attrelid = ${oidOf(table)} AND attname = ${literal(name)} AND seqincrement > 0
        AND used >= coalesce(pg_sequence_last_value(seqrelid), seqstart)`,
    grant: ({ schema }) => `GRANT SELECT, UPDATE ON ALL SEQUENCES IN SCHEMA ${quote(schema)}`,
  },
  analyze: (table) => `ANALYZE (SKIP_LOCKED) ${table}`,
};
