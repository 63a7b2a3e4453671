import { Failure, ServerRefusal } from '../../errors.js';
import { type Lexer, callsIn, optionAmong, replacePaths } from './file-calls.js';

/*
 * By default, DuckDB guesses a CSV file's types from a sample: 1.10 becomes a double, 01/02/2024 some date, and ""
 * NULL. A query's CSV columns are therefore read as text, unless the query gives their types. DuckDB would also guess
 * the comment character, the quote and the lines to skip. A wrong guess drops text, so these are set explicitly.
 */

const READ_CSV = 'read_csv(_auto)?';
const DEFAULTS = { allow_quoted_nulls: 'false', comment: "''", skip: '0', quote: `'"'` };

function missingOptions(args: string): string {
  const gives = (names: string): string | undefined => optionAmong(args, names);
  const choosesTypes = gives('all_varchar|columns|auto_type_candidates');
  const spelling = gives('date_?format|timestamp_?format|decimal_separator|thousands');
  if (spelling && !choosesTypes && !gives('d?types|column_types')) {
    throw new Failure(
      'INVALID_QUERY',
      `In read_csv, ${spelling} applies only to columns with a type, and types are not taken from a sample. ` +
        "Give them, as in types = {'price': 'DECIMAL(18,2)', 'day': 'DATE'}, or import the file with --source PATH.",
    );
  }
  const missing = Object.entries(DEFAULTS).flatMap(([name, value]) => (gives(name) ? [] : `, ${name} = ${value}`));
  return (choosesTypes ? '' : ', all_varchar = true') + missing.join('');
}

/**
 * If no delimiter gives every row the same number of fields, DuckDB reads each line as one value. This is detected by
 * describing the file again with options that let DuckDB drop rows.
 */
export async function refuseRaggedCsv(
  syntax: Lexer,
  query: string,
  describe: (select: string) => Promise<{ name: string }[]>,
): Promise<void> {
  if (!/read_csv/i.test(query)) return;
  for (const { start, closing, args, endsInComma } of callsIn(syntax, query, READ_CSV)) {
    if (optionAmong(args, 'delim|sep|columns|ignore_errors')) continue;
    const width = (call: string): Promise<number> =>
      describe(`FROM ${call})`).then(
        (columns) => columns.filter(({ name }) => name !== 'filename').length,
        // If the call itself is wrong, the error is left for the user's query to report.
        (error: Error) => (error instanceof ServerRefusal ? 0 : Promise.reject(error)),
      );
    const call = query.slice(start, closing);
    if ((await width(call)) !== 1) continue;
    const lenient = `${call}${endsInComma ? '' : ','} ignore_errors = true`;
    if ((await width(lenient)) > 1 || (await width(call.replace(', skip = 0', ''))) > 1) {
      throw new Failure(
        'FILE_MALFORMED',
        'The rows of a CSV file in the query differ in their number of fields. Correct them, give read_csv ' +
          'skip = N for a title or delim for a file of one column, or import the file with --source PATH.',
      );
    }
  }
}

export function withCsvAsText(syntax: Lexer, query: string): string {
  // A watermark identifies its source by the query's text, so an alias is added only where the query needs one.
  const names = query.replace(syntax.lexeme, (text) => (/^"[^.]*"$/.test(text) ? text : ' '));
  const qualifiers = [...names.matchAll(/(?:"([^"]+)"|([\p{L}\p{N}_]+))\s*\./gu)].map(([, inQuotes, bare]) =>
    (inQuotes ?? bare).toLowerCase(),
  );
  let result = replacePaths(syntax, query, '[ct]sv', (path, stem) =>
    stem && qualifiers.includes(stem.toLowerCase()) ? `read_csv(${path}) AS "${stem}"` : `read_csv(${path})`,
  );
  // Calls are edited from last to first, so that the positions of the earlier ones stay valid.
  for (const { closing, args, endsInComma } of callsIn(syntax, result, READ_CSV).sort(
    (a, b) => b.closing - a.closing,
  )) {
    const options = missingOptions(args);
    result = result.slice(0, closing) + options.slice(endsInComma ? 1 : 0) + result.slice(closing);
  }
  return result;
}
