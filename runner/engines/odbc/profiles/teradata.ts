import { type ColumnType, integerOfBits } from '../../../types/index.js';
import { literal, qualified, standardDialect } from '../../generic-sql/sql.js';
import { designer, floatingDecimal, sizesOf, STANDARD_TYPES } from '../../generic-sql/types.js';
import type { Typing } from '../../generic-sql/typing.js';
import { checkDigits } from '../../generic-sql/value-checks.js';
import { odbcDictionary } from '../dictionary.js';
import { BASICS, bindStandard, type Profile } from './standard.js';

const SSL_MODES = {
  off: 'Disable',
  offered: 'Prefer',
  trust: 'Require',
  'verify-ca': 'Verify-CA',
  verify: 'Verify-Full',
};
/** A SET table silently drops duplicate rows, so tables are created as MULTISET. */
const CREATE_TABLE = 'CREATE MULTISET TABLE';
const CLOCK = 'HH24:MI:SS.FF6';

/** A cast to text would follow the column's FORMAT, which may round a number and leave out a century. */
function print(expression: string, type: ColumnType): string {
  switch (type.kind) {
    case 'integer':
    case 'decimal':
      return `TO_CHAR(${expression})`;
    case 'date':
      return `TO_CHAR(${expression}, 'YYYY-MM-DD')`;
    case 'time':
      return `TO_CHAR(${expression}, '${CLOCK}')`;
    case 'timestamp':
      return `TO_CHAR(${expression}, 'YYYY-MM-DD ${CLOCK}${type.zone === 'utc' ? 'TZH:TZM' : ''}')`;
    default:
      return expression;
  }
}

const design = designer({
  text: (length) => `${length > 32_000 ? 'CLOB' : `VARCHAR(${length})`} CHARACTER SET UNICODE`,
  binary: (length) => (length > 64_000 ? 'BLOB' : `VARBYTE(${length})`),
  keyLength: 2000,
  decimalDigits: 38,
  anyDecimal: 'NUMBER',
  boolean: 'BYTEINT',
  double: 'FLOAT',
  time: (digits) => `TIME(${Math.min(digits, 6)})`,
  timestamp: (digits, isInstant) => `TIMESTAMP(${Math.min(digits, 6)})${isInstant ? ' WITH TIME ZONE' : ''}`,
});

const typing: Typing = {
  types: {
    ...STANDARD_TYPES,
    BYTEINT: () => integerOfBits(8),
    NUMBER: (precision, scale) =>
      precision && scale !== undefined ? { kind: 'decimal', precision, scale } : floatingDecimal(125),
    FLOAT: STANDARD_TYPES['DOUBLE PRECISION'],
    // Every Teradata float has 64 bits.
    REAL: STANDARD_TYPES['DOUBLE PRECISION'],
    BYTE: STANDARD_TYPES.BINARY,
    VARBYTE: STANDARD_TYPES.VARBINARY,
  },
  ownTypeNames: /^(BYTEINT|NUMBER|TIME WITH TIME ZONE|PERIOD.*)$/i,
  design,
  print,
  measure: (expression, { kind }) => `${kind === 'text' ? 'CHARACTER_LENGTH' : 'BYTES'}(${expression})`,
  typeOf: (expression) => `TYPE(${expression})`,
  bind: bindStandard,
  valueChecks: ({ type, native }, judge) =>
    type.kind === 'decimal' && type.unconstrained ? [checkDigits(sizesOf(native)[0] || 38, judge)] : [],
};

const standard = standardDialect(typing, CREATE_TABLE);

export const teradata: Profile = {
  ...BASICS,
  ...typing,
  name: 'teradata',
  dialect: {
    ...standard,
    limit: (select, rows) => select.replace(/^SELECT /, `SELECT TOP ${rows} `),
    bucket: (expression, _, count) => `ABS((${expression}) MOD ${count})`,
    keyLiteral: (text, type) => (type.kind === 'binary' ? `${literal(text)}XB` : standard.keyLiteral(text, type)),
    stateTypes: { instant: 'TIMESTAMP WITH TIME ZONE', text: 'VARCHAR(1000) CHARACTER SET UNICODE', bigint: 'BIGINT' },
  },
  keywords: { ...BASICS.keywords, host: 'DBCName', port: 'TDMSTPortNumber' },
  connection: ({ side, tls, runsScripts }, caFile) => ({
    // In Teradata mode, a value that is too long is truncated without an error, so loads use ANSI mode. A user's script
    // keeps the mode that it was written for.
    needed: {
      CharacterSet: 'UTF8',
      DateTimeFormat: 'AAA',
      ...(side === 'target' && !runsScripts && { SessionMode: 'ANSI' }),
    },
    secured: { SSLMode: SSL_MODES[tls.mode], ...(caFile && { SSLCA: caFile }) },
  }),
  identify: "SELECT InfoData, DATABASE, USER, DATABASE FROM DBC.DBCInfoV WHERE InfoKey = 'VERSION'",
  dictionary: (session) =>
    odbcDictionary(
      session,
      ({
        schema,
        name,
      }) => `SELECT ColumnName, CASE IdColType WHEN 'GA' THEN 'always' ELSE 'default' END FROM DBC.ColumnsV
        WHERE DatabaseName = ${literal(schema)} AND TableName = ${literal(name)} AND IdColType IS NOT NULL`,
    ),
  // A transaction holds its READ lock on the table until it ends.
  snapshot: () => [],
  dependents: ({
    schema,
    name,
  }) => `SELECT CASE Event WHEN 'I' THEN 'INSERT' WHEN 'D' THEN 'DELETE' ELSE '' END, TriggerName
    FROM DBC.TriggersV WHERE SubjectTableDatabaseName = ${literal(schema)} AND TableName = ${literal(name)} AND EnabledFlag = 'Y'`,
  lockTable: (table) => `LOCKING TABLE ${table} FOR WRITE`,
  createTable: CREATE_TABLE,
  keyless: 'NO PRIMARY INDEX',
  shapedLike: (select) => `AS (${select}) WITH NO DATA NO PRIMARY INDEX`,
  rename: (from, to) => `RENAME TABLE ${qualified(from)} TO ${qualified(to)}`,
};
