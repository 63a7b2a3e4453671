import oracledb from 'oracledb';
import type { BindValue } from '../../codec/index.js';
import type { Column } from '../../types/index.js';
import type { TableName } from '../api/index.js';
import { qualified, quote } from './sql.js';
import { DATE_FORMAT, TIMESTAMP_FORMAT } from './timestamps.js';
import { type Codec, codecOf, isLob } from './types.js';

/* Converts rows to INSERT statements and their arrays of binds. */

/** Oracle may treat a longer bind as a LONG, which no function accepts and which must come after all other binds. */
const LONGEST_PLAIN_BIND = 4000;
/** The driver declares a bind in the national character set at four times the size that it is given. */
const NATIONAL_FACTOR = 4;
const LONGEST_RAW_BIND = 2000;
/**
 * A change in a bind's size makes Oracle describe the statement again, so small binds share one size. This also leaves
 * room for the zone that is bound with a NULL.
 */
const SMALLEST_BIND = 128;

type Bound = BindValue | number | boolean;

/**
 * How a LOB's value is passed. Oracle treats a bind of zero bytes as NULL, so an empty LOB is written into the
 * statement. A large one goes through a temporary LOB, which costs round trips.
 */
type Form = 'plain' | 'large' | 'empty' | 'null';

interface Binding {
  /** The column's expression, with a question mark for each bind. */
  sql: string;
  types: oracledb.DbType[];
  /** Converts a value to its binds. Absent if there is one bind, which takes the value as it is. */
  split?(value: string | null): Bound[];
}

export interface Insert {
  sql: string;
  bindDefs: oracledb.BindDefinition[];
  rows: Bound[][];
}

const { DB_TYPE_VARCHAR: TEXT, DB_TYPE_NVARCHAR: NATIONAL, DB_TYPE_RAW: RAW } = oracledb;
const IN_UTC = `FROM_TZ(TO_TIMESTAMP(?, '${TIMESTAMP_FORMAT}'), '+00:00')`;

const fromText = (sql: string): Binding => ({ sql, types: [TEXT] });
const asIs = (type: oracledb.DbType): Binding => ({ sql: '?', types: [type] });

const BINDINGS: Record<Exclude<Codec, 'unsupported'>, Binding> = {
  number: fromText('TO_NUMBER(?)'),
  float: { ...asIs(oracledb.DB_TYPE_BINARY_DOUBLE), split: (text) => [text === null ? null : Number(text)] },
  boolean: { ...asIs(oracledb.DB_TYPE_BOOLEAN), split: (text) => [text === null ? null : text === 'true'] },
  date: fromText(`TO_DATE(?, '${DATE_FORMAT}')`),
  timestamp: fromText(`TO_TIMESTAMP(?, '${TIMESTAMP_FORMAT}')`),
  local: fromText(IN_UTC),
  zoned: {
    sql: `${IN_UTC} AT TIME ZONE (?)`,
    types: [TEXT, TEXT],
    split: (text) => text?.split('|') ?? [null, '+00:00'],
  },
  months: fromText('TO_YMINTERVAL(?)'),
  seconds: fromText('TO_DSINTERVAL(?)'),
  text: asIs(TEXT),
  ntext: asIs(NATIONAL),
  rowid: asIs(TEXT),
  raw: asIs(RAW),
  long: asIs(TEXT),
  longraw: asIs(RAW),
  clob: asIs(TEXT),
  nclob: asIs(NATIONAL),
  blob: asIs(RAW),
  json: fromText('JSON(?)'),
  xml: fromText('XMLTYPE(?)'),
};

const LOB_TYPES = new Map<oracledb.DbType, oracledb.DbType>([
  [TEXT, oracledb.DB_TYPE_CLOB],
  [NATIONAL, oracledb.DB_TYPE_NCLOB],
  [RAW, oracledb.DB_TYPE_BLOB],
]);

function formOf(codec: Codec, value: BindValue): Form {
  // XMLTYPE fails on a NULL argument, so the statement holds a literal NULL instead.
  if (value === null) return codec === 'xml' || codec === 'json' ? 'null' : 'plain';
  if (value.length === 0) return 'empty';
  const most = codec === 'blob' ? LONGEST_RAW_BIND : LONGEST_PLAIN_BIND / (codec === 'nclob' ? NATIONAL_FACTOR : 1);
  return Buffer.byteLength(value) > most ? 'large' : 'plain';
}

function bindingOf(column: Column, form: Form): Binding {
  if (form === 'null') return { sql: 'NULL', types: [] };
  if (form === 'empty') return { sql: column.codec === 'blob' ? 'EMPTY_BLOB()' : 'EMPTY_CLOB()', types: [] };
  const binding = BINDINGS[column.codec as keyof typeof BINDINGS];
  return form === 'large' ? { ...binding, types: [LOB_TYPES.get(binding.types[0])!] } : binding;
}

function insertOf(table: TableName, columns: Column[], forms: Form[], rows: BindValue[][], direct: boolean): Insert {
  const parts = columns.map((column, position) => {
    const binding = bindingOf(column, forms[position]);
    const longest = rows.reduce((most, row) => Math.max(most, Buffer.byteLength(row[position] ?? '')), SMALLEST_BIND);
    const declared = forms[position] === 'plain' ? longest * (binding.types[0] === NATIONAL ? NATIONAL_FACTOR : 1) : 0;
    return { ...binding, column, position, longest, mayBeLong: declared > LONGEST_PLAIN_BIND };
  });
  // Binds that may count as LONGs are sorted by size, so that the server and the driver put them in the same order
  // whichever ones each treats as LONGs. LOB and LONG columns go last, because no such bind may follow theirs
  // (ORA-24816).
  const rank = ({ column, mayBeLong, longest }: (typeof parts)[number]): number =>
    isLob(column) || column.codec.startsWith('long') ? Number.MAX_SAFE_INTEGER : mayBeLong ? longest : 0;
  parts.sort((a, b) => rank(a) - rank(b));

  let marks = 0;
  const values = parts.map(({ sql }) => sql.replaceAll('?', () => `:${++marks}`));
  const hint = direct && !parts.some(({ mayBeLong }) => mayBeLong) ? '/*+ APPEND_VALUES */ ' : '';
  const bound = parts.filter(({ types }) => types.length > 0);
  const bind = (row: BindValue[]): Bound[] => {
    const binds: Bound[] = [];
    for (const part of bound) {
      if (part.split) binds.push(...part.split(row[part.position] as string | null));
      else binds.push(row[part.position]);
    }
    return binds;
  };
  return {
    sql: `INSERT ${hint}INTO ${qualified(table)} (${parts.map(({ column }) => quote(column.name)).join(', ')}) VALUES (${values.join(', ')})`,
    bindDefs: bound.flatMap(({ types, longest }) =>
      types.map((type) => (LOB_TYPES.has(type) ? { type, maxSize: longest } : { type })),
    ),
    rows: rows.map(bind),
  };
}

/** Groups the rows by the forms of their LOB values, and returns one statement for each group. */
export function insertsOf(table: TableName, columns: Column[], rows: BindValue[][], direct: boolean): Insert[] {
  const forms = columns.map((): Form => 'plain');
  const lobs = columns.flatMap((column, position) => (isLob(column) ? position : []));
  const groups = new Map<string, { forms: Form[]; rows: BindValue[][] }>();
  for (const row of rows) {
    let key = '';
    for (const position of lobs) key += forms[position] = formOf(codecOf(columns[position]), row[position]);
    if (!groups.has(key)) groups.set(key, { forms: [...forms], rows: [] });
    groups.get(key)!.rows.push(row);
  }
  return [...groups.values()].map((group) => insertOf(table, columns, group.forms, group.rows, direct));
}
