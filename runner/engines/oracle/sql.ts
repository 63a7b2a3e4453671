import { Failure, quoted } from '../../errors.js';
import { baseDialect, literal, namesQuotedBy } from '../../sql/index.js';
import type { Column, ColumnType } from '../../types/index.js';
import type { Dialect, TableName } from '../api/index.js';
import { daysToSeconds, parseInterval, yearsToMonths } from './intervals.js';
import { numberText } from './numbers.js';
import { DATE_FORMAT, TIMESTAMP_FORMAT } from './timestamps.js';
import { codecOf, isUnicode, refuseUnsupported } from './types.js';

const NAME_IS_TAKEN = -955;
const NO_SUCH_TABLE = -942;

export function quote(name: string): string {
  if (!/["\0]/.test(name)) return `"${name}"`;
  throw new Failure(
    'INVALID_NAME',
    `Oracle has no way to write the name ${quoted(name)}. Give it another, with an alias in --query.`,
  );
}

export { literal };
export const { qualified, columnList } = namesQuotedBy(quote);

/** Returns the condition that selects a table's rows from a dictionary view. */
export function isTable({ schema, name }: TableName, ownerColumn = 'owner', nameColumn = 'table_name'): string {
  return `${ownerColumn} = ${literal(schema)} AND ${nameColumn} = ${literal(name)}`;
}

/** Oracle has IF EXISTS only from release 23, so the statement runs in a block that ignores one error code. */
function ignoring(code: number, statement: string): string {
  return `BEGIN EXECUTE IMMEDIATE ${literal(statement)};
    EXCEPTION WHEN OTHERS THEN IF SQLCODE <> ${code} THEN RAISE; END IF; END;`;
}

export function xmlText(expression: string): string {
  return `XMLSERIALIZE(CONTENT ${expression} AS CLOB NO INDENT)`;
}

/** The driver would turn times into `Date`s, and JSON into objects with doubles, so both are selected as text. */
function selectValue(column: Column): string {
  refuseUnsupported(column, 'source');
  const name = quote(column.name);
  switch (codecOf(column)) {
    case 'date':
      return `TO_CHAR(${name}, '${DATE_FORMAT}')`;
    case 'timestamp':
      return `TO_CHAR(${name}, '${TIMESTAMP_FORMAT}')`;
    case 'local':
      return `TO_CHAR(SYS_EXTRACT_UTC(${name}), '${TIMESTAMP_FORMAT}')`;
    case 'zoned':
      // The parts have no separators, so that the result for NULL is still NULL.
      return `TO_CHAR(SYS_EXTRACT_UTC(${name}), '${TIMESTAMP_FORMAT}') || TO_CHAR(${name}, 'TZH:TZM') || EXTRACT(TIMEZONE_REGION FROM ${name})`;
    case 'json':
      return `JSON_SERIALIZE(${name} RETURNING CLOB${isUnicode(column.definition) ? '' : ' ASCII'})`;
    case 'xml':
      return xmlText(name);
    default:
      return name;
  }
}

function keyText(expression: string, type: ColumnType): string {
  if (type.kind === 'binary') return `RAWTOHEX(${expression})`;
  if (type.kind !== 'timestamp') return expression;
  const moment = type.zone === 'utc' ? `SYS_EXTRACT_UTC(${expression})` : `CAST(${expression} AS TIMESTAMP(9))`;
  return `LTRIM(TO_CHAR(${moment}, '${TIMESTAMP_FORMAT}'))`;
}

/**
 * Oracle converts a statement to the database's character set, which may lack a character that a national column holds.
 * Text outside printable ASCII is therefore written with UNISTR.
 */
export function textLiteral(text: string): string {
  if (/^[ -~]*$/.test(text)) return literal(text);
  return `UNISTR(${literal(text.replace(/[^ -[\]-~]/g, (unit) => `\\${unit.charCodeAt(0).toString(16).padStart(4, '0')}`))})`;
}

function timestampLiteral(text: string, isInstant: boolean): string {
  const moment = `TO_TIMESTAMP(${literal(text)}, '${TIMESTAMP_FORMAT}')`;
  if (isInstant) return `FROM_TZ(${moment}, '+00:00')`;
  // Oracle does not use a DATE column's index in a comparison with a timestamp, so whole seconds are given as a DATE.
  return text.endsWith('.000000000') ? `TO_DATE(${literal(text.slice(0, -10))}, '${DATE_FORMAT}')` : moment;
}

function floatLiteral(value: number): string {
  if (Number.isNaN(value)) return 'BINARY_DOUBLE_NAN';
  if (!Number.isFinite(value)) return `${value < 0 ? '-' : ''}BINARY_DOUBLE_INFINITY`;
  return `TO_BINARY_DOUBLE('${value}')`;
}

function keyLiteral(text: string, type: ColumnType): string {
  switch (type.kind) {
    case 'integer':
    case 'decimal':
      return /^-?\d+(\.\d+)?$/.test(text) ? numberText(text) : literal(text);
    case 'float':
      return floatLiteral(Number(text));
    case 'binary':
      return `HEXTORAW(${literal(text)})`;
    case 'timestamp':
      return timestampLiteral(text, type.zone === 'utc');
    case 'interval': {
      const interval = parseInterval(text);
      if (!interval) return literal(text);
      return type.fractionDigits === undefined
        ? `TO_YMINTERVAL('${yearsToMonths(interval)}')`
        : `TO_DSINTERVAL('${daysToSeconds(interval)}')`;
    }
    default:
      return type.kind === 'boolean' && /^(true|false)$/.test(text) ? text.toUpperCase() : textLiteral(text);
  }
}

export const dialect: Dialect = {
  ...baseDialect({ quote, table: qualified }),
  literal,
  lexeme:
    /(--[^\n]*|\/\*[^]*?\*\/)|(?<![\w$#])n?q'(?:\[[^]*?\]|\{[^]*?\}|\([^]*?\)|<[^]*?>|(\S)[^]*?\2)'|'[^']*'|"[^"]*"/gi,
  picksRows: [/\b(rownum\b|dbms_random\b|sample(\s+block)?\s*\()/i],
  volatile:
    /\b(dbms_random|sys_guid|sysdate|systimestamp|current_date|current_timestamp|localtimestamp|nextval|rownum)\b/i,
  selectValue,
  subquery: (query, names) => ({
    from: names ? `(WITH r (${names.map(quote).join(', ')}) AS (\n${query}\n) SELECT * FROM r) q` : `(\n${query}\n) q`,
  }),
  day: { of: (expression) => `LTRIM(TO_CHAR(${expression}, 'SYYYY-MM-DD'))`, literal: (day) => `DATE ${literal(day)}` },
  keyText,
  keyLiteral,
  retypeColumn: ({ name, native }) => `MODIFY ${quote(name)} ${native}`,
  stateTypes: { instant: 'TIMESTAMP WITH TIME ZONE', text: 'VARCHAR2(4000)', bigint: 'NUMBER(19)' },
  insertsManyRows: false,
  createStateTable: (table, columns) => ignoring(NAME_IS_TAKEN, `CREATE TABLE ${qualified(table)} (${columns})`),
  dropTable: (table) => ignoring(NO_SUCH_TABLE, `DROP TABLE ${qualified(table)} PURGE`),
};
