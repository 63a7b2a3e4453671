import { mayBeSeveralRows, notNull } from '../../codec/index.js';
import { Failure, quoted } from '../../errors.js';
import type { FileCall, QueryRunner } from './file-calls.js';
import { literal, quote } from './sql.js';

/*
 * In a file that uses no quoting, DuckDB reads `"Open` and a later `Pipe 5"` as one quoted value, which swallows the
 * rows between them. This module detects such values and refuses the file.
 */

const DELIMITERS = [',', ';', '\t', '|'];
/** If this many multi-line fields prove harmless, the file's writer evidently uses quoting, so no more are checked. */
const MOST_SUSPECTS = 10_000;
const ADDS_COLUMNS = /^(filename|hive_\w+)$/;
const SHAPES_ROWS = /^(delim|sep|quote|skip|comment|compression|encoding|ignore_errors|null_padding|strict_mode)$/;

/** Returns the delimiter and the line ending of the call's first file. */
async function sniff(args: FileCall['args'], runner: QueryRunner): Promise<string[]> {
  const [[path]] = notNull(await runner.query(`SELECT file FROM glob(${args[0].text}) LIMIT 1`));
  const options = args.filter(({ option }) => SHAPES_ROWS.test(option ?? '')).map(({ text }) => text);
  const [marks] = notNull(
    await runner.query(`SELECT Delimiter, NewLineDelimiter FROM sniff_csv(${[literal(path), ...options].join(', ')})`),
  );
  return marks.map((mark) => mark.replace('\\t', '\t').replace('\\r', '\r').replace('\\n', '\n'));
}

export async function refuseJoinedRows({ text, args }: FileCall, runner: QueryRunner): Promise<undefined> {
  if (args.some(({ option, text }) => option === 'escape' || (option === 'quote' && !text.includes('"')))) return;
  const own = args.filter(({ option, text }) => text.trim() && !ADDS_COLUMNS.test(option ?? ''));
  const call = `read_csv(${own.map(({ text }) => text).join(', ')}, hive_partitioning = false)`;
  const columns = await runner.describe(`FROM ${call}`);
  const width = columns.length;
  if (width === 1 && !/\.tsv\b|'(\\t|\t)'/i.test(text)) return;

  // Only text columns are read, because a value that does not convert is an error only if the query uses it.
  const cells = columns.map(({ name, type }) => (type.kind === 'text' ? quote(name) : "'0'"));
  const breaks = String.raw`len(regexp_extract_all(cell, '[\r\n]+'))`;
  const counts = DELIMITERS.map((mark) => `len(string_split(cell, ${literal(mark)})) - 1`);
  const suspects = await runner.query(`SELECT ${cells.join(', ')} FROM ${call}
    WHERE CASE WHEN contains(concat(${cells.join(', ')}), chr(10)) THEN len(list_filter([${cells.join(', ')}],
      lambda cell: contains(cell, chr(10)) AND ${breaks} * ${width - 1} IN (${counts.join(', ')}))) > 0 END
    LIMIT ${MOST_SUSPECTS}`);
  if (suspects.length === 0) return;

  const [sniffed, lineEnd] = await sniff(args, runner);
  const delimiter = width === 1 ? '\t' : sniffed;
  const written = (cell: string | null): string =>
    cell && (/["\n]/.test(cell) || cell.includes(delimiter)) ? `"${cell.replaceAll('"', '""')}"` : (cell ?? '');
  const joined = suspects.find((row) => mayBeSeveralRows(row.map(written).join(delimiter), lineEnd, delimiter, width));
  if (!joined) return;
  throw new Failure(
    'FILE_AMBIGUOUS',
    `In a file of the query, ${quoted(joined.find((cell) => cell?.includes('\n'))!)} is either one quoted field or parts of several rows. ` +
      `Give read_csv quote = '' if quotes are ordinary characters, or escape = '"' if they enclose fields.`,
  );
}
