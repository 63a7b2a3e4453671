import { pointerTo, withNumbersQuoted } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import type { FileCall, QueryRunner } from './file-calls.js';
import { type Shape, shapeOf } from './shape.js';
import { dialect, literal, quote } from './sql.js';
import { declaration } from './types.js';

/*
 * DuckDB's JSON parser turns every number with decimals into a double, whatever type is requested. It also guesses
 * types from a sample, and then rounds a later 1.5 to an integer, or reads 01-02-2024 as some date. Only
 * `read_json_objects` returns the text as it is written. So we put quotes around each number in that text, find the
 * columns that would change, and read those from the quoted text.
 */

/** This prefix distinguishes a number that we have put in quotes from a real string. */
const MARK = 'rowferry-number-3f9c1e7a:';
const MAY_BE_LONG = String.raw`(^|[\s:,[])-?([\d.]{16}|[\d.]+[eE][+-]?\d{3})`;
const MOST_DIGITS = 38;
const SHARED_OPTIONS = ['format', 'compression', 'maximum_object_size', 'ignore_errors', 'allow_empty'];

const DAY = String.raw`\d{4}-\d\d-\d\d`;
const CLOCK = String.raw`\d\d:\d\d(:\d\d(\.\d{1,6}0*)?)?`;
/** For each type that DuckDB may guess, this matches the strings that the type reads unambiguously and without loss. */
const PLAIN_TEXT: Record<string, string> = {
  DATE: DAY,
  TIME: CLOCK,
  TIMESTAMP: `${DAY}([T ]${CLOCK}(Z|[+]00(:?00)?)?)?`,
  TIMESTAMP_TZ: String.raw`${DAY}([T ]${CLOCK} ?(Z|UTC|[+-][\d:]+)?)?`,
};

const TEXT: Shape = { id: 'VARCHAR' };

/** A column that holds scalar values, or a place at any depth inside a nested column that holds them. */
interface Leaf {
  column: Column;
  shape: Shape;
  /** An SQL expression for the list of the leaf's values in one row. */
  values: string;
}

/** Describes the values that the files hold at one leaf. */
interface Findings {
  /** True if some number would change as a double. */
  isLong: boolean;
  whole: number;
  scale: number;
  hasExponent: boolean;
  hasStrings: boolean;
  hasOddStrings: boolean;
}

function mapLeaves(shape: Shape, change: (leaf: Shape) => Shape): Shape {
  if (!shape.children) return change(shape);
  const isKey = (i: number): boolean => shape.id === 'MAP' && i === 0;
  return { ...shape, children: shape.children.map((child, i) => (isKey(i) ? child : mapLeaves(child, change))) };
}

function leavesOf(column: Column, shape: Shape, values: string): Leaf[] {
  const { id, children, names = [] } = shape;
  const each = (expression: string): string => `list_transform(${values}, lambda v: ${expression})`;
  if (!children) return id === 'BOOLEAN' || id === 'UUID' ? [] : [{ column, shape, values }];
  if (id === 'MAP') return leavesOf(column, children[1], `flatten(${each('map_values(v)')})`);
  if (id === 'LIST' || id === 'ARRAY') return leavesOf(column, children[0], `flatten(${values})`);
  return children.flatMap((child, i) => leavesOf(column, child, each(`v[${literal(names[i])}]`)));
}

function transformed(document: string, shapes: [Column, Shape][]): string {
  const structure = Object.fromEntries(shapes.map(([{ name }, shape]) => [name, declaration(shape)]));
  return `json_transform(${document}, ${literal(JSON.stringify(structure))})`;
}

/** Returns SQL that extracts the columns containing these leaves, with every leaf read as text. */
function textOf(document: string, leaves: Leaf[]): string {
  const columns = [...new Set(leaves.map(({ column }) => column))];
  return transformed(
    document,
    columns.map((column) => [column, mapLeaves(shapeOf(column), () => TEXT)]),
  );
}

/**
 * Runs a quick test, which lets most files skip `survey`. DuckDB's own text for a number is enough to show whether the
 * number has decimals.
 */
async function mayChange(runner: QueryRunner, objects: string, document: string, leaves: Leaf[]): Promise<boolean> {
  if (leaves.some(({ shape }) => shape.id === 'DECIMAL')) return true;
  const plainOf = ({ id }: Shape): string | undefined => (id.endsWith('INT') ? String.raw`-?\d+` : PLAIN_TEXT[id]);
  const guessed = leaves.filter(({ shape }) => plainOf(shape));
  const signs = guessed.map(({ shape, values }) => {
    const isPlain = `regexp_full_match(v, ${literal(plainOf(shape)!)})`;
    return ` OR len(list_filter(${values}, lambda v: NOT ${isPlain})) > 0`;
  });
  const fields = guessed.length > 0 ? `, ${textOf(document, guessed)} AS fields` : '';
  const found = await runner.query(`SELECT 1 FROM (SELECT document${fields} FROM ${objects})
    WHERE regexp_matches(document, ${literal(MAY_BE_LONG)})${signs.join('')} LIMIT 1`);
  return found.length > 0;
}

async function survey(runner: QueryRunner, rows: string, leaves: Leaf[]): Promise<Map<number, Findings>> {
  const significant = (number: string): string => `trim(regexp_replace(${number}, '[eE].*|[-.]', '', 'g'), '0')`;
  const isOdd = Object.entries(PLAIN_TEXT).map(
    ([id, pattern]) => `WHEN '${id}' THEN NOT regexp_full_match(value, ${literal(pattern)})`,
  );
  const places = leaves.map(({ shape, values }, i) => `{leaf: ${i}, id: '${shape.id}', texts: ${values}}`);
  const found = await runner.query(`
    WITH places AS (SELECT unnest([${places.join(', ')}], max_depth := 2) FROM ${rows}),
      texts AS (SELECT leaf, id, unnest(texts) AS value FROM places),
      numbers AS (SELECT *, unnest(CASE
        WHEN starts_with(value, '${MARK}') THEN [substr(value, ${MARK.length + 1})]
        WHEN contains(value, '${MARK}') THEN regexp_extract_all(value, '${MARK}([^"]*)', 1)
        ELSE [NULL] END) AS n FROM texts WHERE value IS NOT NULL)
    SELECT leaf,
      bool_or(CASE WHEN length(n) > 15 OR contains(lower(n), 'e')
        THEN ${significant('n')} IS DISTINCT FROM ${significant('try_cast(n AS DOUBLE)::VARCHAR')} END),
      max(length(split_part(ltrim(n, '-'), '.', 1))), max(length(split_part(n, '.', 2))),
      bool_or(contains(lower(n), 'e')), bool_or(n IS NULL), bool_or(CASE id ${isOdd.join(' ')} END)
    FROM numbers GROUP BY leaf`);
  return new Map(
    found.map(([leaf, isLong, whole, scale, hasExponent, hasStrings, hasOddStrings]) => [
      Number(leaf),
      {
        isLong: isLong === 'true',
        whole: Number(whole),
        scale: Number(scale),
        hasExponent: hasExponent === 'true',
        hasStrings: hasStrings === 'true',
        hasOddStrings: hasOddStrings === 'true',
      },
    ]),
  );
}

/**
 * Chooses a type that keeps a leaf's values exact. Returns undefined if DuckDB already reads them exactly, and `raw` if
 * only their original text is exact.
 */
function exactShape(shape: Shape, found: Findings, gives: (option: string) => boolean): Shape | 'raw' | undefined {
  const { id } = shape;
  const { isLong, whole, scale, hasExponent, hasStrings } = found;
  if (id === 'VARCHAR' || id === 'JSON') return isLong ? 'raw' : undefined;
  if (gives('columns')) return id === 'DECIMAL' ? shape : undefined;
  if (PLAIN_TEXT[id]) return found.hasOddStrings && !gives('(date|timestamp)_?format') ? TEXT : undefined;
  if (!(id === 'DOUBLE' ? isLong : scale > 0 || hasExponent)) return undefined;
  if (hasExponent || hasStrings || whole + scale > MOST_DIGITS) return 'raw';
  return { id: 'DECIMAL', precision: MOST_DIGITS, scale };
}

/** Returns a FROM item that gives the call's rows with exact values, or undefined if the call is already exact. */
export async function exactJson({ text, args }: FileCall, runner: QueryRunner): Promise<string | undefined> {
  const gives = (names: string): boolean => args.some(({ option }) => new RegExp(`^(${names})$`).test(option ?? ''));
  const shared = args
    .filter(({ option }, i) => i === 0 || SHARED_OPTIONS.includes(option ?? ''))
    .map(({ text }) => text);
  if (!gives('format')) shared.push(`format = '${/^read_nd/i.test(text) ? 'newline_delimited' : 'auto'}'`);
  const objects = `read_json_objects(${shared.join(', ')}, hive_partitioning = false) AS written(document)`;
  const columns = await runner.describe(`FROM ${text}`);
  const shapes = new Map(columns.map((column) => [column, shapeOf(column)]));

  // If DuckDB does not read the documents as records, each whole document is the value of the only column.
  const [first] = columns;
  const isWhole =
    args.some(({ option, text }) => option === 'records' && /false/i.test(text)) ||
    (first.name === 'json' && shapeOf(first).id === 'MAP');
  const wrapped = `${literal(`{${JSON.stringify(first.name)}:`)} || written.document || '}'`;
  const document = isWhole
    ? wrapped
    : `CASE WHEN starts_with(written.document, '{') THEN written.document::VARCHAR ELSE ${wrapped} END`;

  const leaves = [...shapes].flatMap(([column, shape]) => leavesOf(column, shape, `[fields[${literal(column.name)}]]`));
  if (leaves.length === 0 || !(await mayChange(runner, objects, document, leaves))) return undefined;
  const marked = withNumbersQuoted(dialect, document, MARK);
  const findings = await survey(runner, `(SELECT ${textOf(marked, leaves)} AS fields FROM ${objects})`, leaves);
  const changes = new Map(
    [...findings].map(([i, found]) => [leaves[i].shape, exactShape(leaves[i].shape, found, gives)]),
  );

  const replaced = [...shapes].flatMap(([column, shape]) => {
    const own = leaves.filter((leaf) => leaf.column === column).map((leaf) => leaf.shape);
    if (!own.some((leaf) => changes.get(leaf))) return [];
    const key = literal(column.name);
    const pointer = literal(pointerTo(column.name));
    const isDocument = shape.children !== undefined || shape.id === 'JSON';
    const raw = `regexp_replace((${marked}) ${isDocument ? '->' : '->>'} ${pointer}, '"${MARK}([^"]*)"|^${MARK}', '\\1', 'g')`;
    const exact = own.some((leaf) => leaf.id === 'JSON' || changes.get(leaf) === 'raw')
      ? `${raw}${isDocument ? '::JSON' : ''}`
      : `${transformed(withNumbersQuoted(dialect, document), [[column, mapLeaves(shape, (leaf) => (changes.get(leaf) as Shape) ?? leaf)]])}[${key}]`;
    // `json_transform` gives NULL for a value of the wrong type. Reading DuckDB's own value as well makes that an
    // error.
    return `CASE WHEN parsed.${quote(column.name)} IS NOT NULL THEN ${exact} END AS ${quote(column.name)}`;
  });
  if (replaced.length === 0) return undefined;
  // With `ignore_errors`, both readers give a row of NULLs for a malformed line, so their rows stay aligned.
  return `(SELECT parsed.* REPLACE (${replaced.join(', ')}) FROM ${text} AS parsed POSITIONAL JOIN ${objects})`;
}
