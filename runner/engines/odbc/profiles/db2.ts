import { NANOS_PER_DAY } from '../../../batch/index.js';
import type { ColumnType } from '../../../types/index.js';
import type { TableName } from '../../api/index.js';
import { literal, qualified, quote, standardDialect } from '../../generic-sql/sql.js';
import { designer, floatingDecimal, sizesOf, STANDARD_TYPES, text, time, timestamp } from '../../generic-sql/types.js';
import type { Typing } from '../../generic-sql/typing.js';
import { checkDigits } from '../../generic-sql/value-checks.js';
import { odbcDictionary } from '../dictionary.js';
import { BASICS, printStandard, type Profile } from './standard.js';

const FROM_NOTHING = 'FROM SYSIBM.SYSDUMMY1';
/** Db2 measures lengths in bytes, and a character may take four. */
const LONGEST_TEXT = 8000;

const isTable = ({ schema, name }: TableName): string =>
  `TABSCHEMA = ${literal(schema)} AND TABNAME = ${literal(name)}`;

/** A plain cast would follow the territory's format, so dates and times are given an explicit one. */
function print(expression: string, type: ColumnType): string {
  if (type.kind === 'date' || type.kind === 'time') return `CHAR(${expression}, JIS)`;
  if (type.kind === 'timestamp') return `VARCHAR_FORMAT(${expression}, 'YYYY-MM-DD HH24:MI:SS.FF12')`;
  return printStandard(expression, type);
}

const typing: Typing = {
  types: {
    ...STANDARD_TYPES,
    CHAR: (maxBytes) => text({ maxBytes, padded: true }),
    VARCHAR: (maxBytes) => text({ maxBytes }),
    DECFLOAT: (digits) => floatingDecimal(digits === 16 ? 383 : 6143),
    TIME: () => time(0, NANOS_PER_DAY),
    TIMESTAMP: (digits = 6) => timestamp(digits, 'either'),
  },
  ownTypeNames: /^(DECFLOAT|XML)$/i,
  design: designer({
    text: (length) => (length > LONGEST_TEXT ? 'CLOB(2G)' : `VARCHAR(${length * 4})`),
    binary: (length) => (length > 32_000 ? 'BLOB(2G)' : `VARBINARY(${length})`),
    keyLength: 200,
    decimalDigits: 31,
    anyDecimal: 'DECFLOAT(34)',
    boolean: 'BOOLEAN',
    double: 'DOUBLE PRECISION',
    time: (digits) => (digits === 0 ? 'TIME' : undefined),
    timestamp: (digits) => `TIMESTAMP(${digits})`,
  }),
  print,
  measure: (expression, { kind }) =>
    kind === 'text' ? `CHARACTER_LENGTH(${expression}, CODEUNITS32)` : `LENGTH(${expression})`,
  valueChecks: ({ codec, native }, judge) =>
    codec === 'DECFLOAT' ? [checkDigits(sizesOf(native)[0] === 16 ? 16 : 34, judge)] : [],
  substitutes: { from: FROM_NOTHING },
};

const standard = standardDialect(typing);

/** Db2 for Linux, UNIX and Windows. */
export const db2: Profile = {
  ...BASICS,
  ...typing,
  name: 'db2',
  dialect: {
    ...standard,
    countAll: 'COUNT_BIG(*)',
    keyLiteral: (text, type) => `${type.kind === 'binary' ? 'B' : ''}${standard.keyLiteral(text, type)}`,
  },
  keywords: { ...BASICS.keywords, host: 'Hostname' },
  // A Db2 port either uses TLS or does not. TLS cannot be negotiated, so `offered` means no TLS.
  connection: ({ tls: { mode } }, caFile, own) => ({
    // LongDataCompat makes the driver report large objects as ODBC's long types.
    needed: { LongDataCompat: '1', ...(own.has('hostname') && !own.has('protocol') && { Protocol: 'TCPIP' }) },
    secured: {
      ...(mode !== 'off' && mode !== 'offered' && { Security: 'SSL' }),
      ...(caFile && !own.has('sslclientkeystoredb') && { SSLServerCertificate: caFile }),
      ...(mode === 'verify' && { SSLClientHostnameValidation: 'Basic' }),
    },
    env: { DB2CODEPAGE: '1208' },
  }),
  problems: { ...BASICS.problems, 42710: 'exists', 42704: 'missing', 40001: 'busy', 57033: 'busy' },
  setUp: ({ lockMs }) => [`SET CURRENT LOCK TIMEOUT ${Math.min(Math.ceil(lockMs / 1000), 32_767)}`],
  boundsLockWaits: true,
  identify: `SELECT (SELECT CHAR(MAX(VERSIONNUMBER)) FROM SYSIBM.SYSVERSIONS), CURRENT SERVER, CURRENT USER, CURRENT SCHEMA,
    MON_GET_APPLICATION_HANDLE() ${FROM_NOTHING}`,
  working: ({ id }) => `SELECT 1 FROM TABLE(WLM_GET_SERVICE_CLASS_WORKLOAD_OCCURRENCES(NULL, NULL, -2))
    WHERE APPLICATION_HANDLE = ${BigInt(id)} AND WORKLOAD_OCCURRENCE_STATE <> 'UOWWAIT'`,
  dictionary: (session) =>
    odbcDictionary(
      session,
      (
        table,
      ) => `SELECT COLNAME, CASE WHEN IDENTITY = 'N' THEN 'computed' WHEN GENERATED = 'A' THEN 'always' ELSE 'default' END
        FROM SYSCAT.COLUMNS WHERE ${isTable(table)} AND (GENERATED = 'A' OR IDENTITY = 'Y')`,
    ),
  estimate: (table) => `SELECT CARD FROM SYSCAT.TABLES WHERE ${isTable(table)} AND CARD >= 0`,
  rowFilter: (table) =>
    `SELECT 'row or column access control' FROM SYSCAT.TABLES WHERE ${isTable(table)} AND CONTROL IN ('R', 'C', 'B')`,
  dependents: (
    table,
  ) => `SELECT CASE EVENTINSERT WHEN 'Y' THEN 'INSERT' ELSE '' END || CASE EVENTDELETE WHEN 'Y' THEN 'DELETE' ELSE '' END,
    TRIGNAME FROM SYSCAT.TRIGGERS WHERE ${isTable(table)}`,
  lockTable: (table) => `LOCK TABLE ${table} IN EXCLUSIVE MODE`,
  valuesPerInsert: 1000,
  rename: (from, to) => `RENAME TABLE ${qualified(from)} TO ${quote(to.name)}`,
};
