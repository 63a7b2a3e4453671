import { type Batch, ByteSink } from '../../batch/index.js';
import type { Column } from '../../types/index.js';
import { LF, QUOTE } from './csv-scanner.js';
import { type Part, selectOf } from './format.js';
import type { Parser } from './parser.js';
import { WINDOW_BYTES } from './text-stream.js';

/*
 * The user's condition is DuckDB's SQL, so the parsed rows are handed to DuckDB in a spelling that leaves it nothing to
 * guess. Every value is in quotes, and NULL is an empty field.
 */

const COMMA = 0x2c;
/** DuckDB needs a buffer that is somewhat longer than the longest line. */
const SPARE_BYTES = 1024;

/** Each row opens with a filler, so that it can be neither a blank line nor start with a byte order mark. */
function writeRows({ vectors, rows }: Batch, sink: ByteSink): void {
  const hasQuotes = vectors.map(({ data }) => data.written().includes(QUOTE));
  for (let row = 0; row < rows; row++) {
    sink.ascii('0');
    for (let column = 0; column < vectors.length; column++) {
      const { valid, offsets, data } = vectors[column];
      sink.byte(COMMA);
      if (valid[row] === 0) continue;
      sink.byte(QUOTE);
      let from = offsets[row];
      for (let at = from; hasQuotes[column] && at < offsets[row + 1]; at++) {
        if (data.bytes[at] !== QUOTE) continue;
        sink.copy(data, from, at + 1);
        from = at;
      }
      sink.copy(data, from, offsets[row + 1]);
      sink.byte(QUOTE);
    }
    sink.byte(LF);
  }
}

/** Gives `columns` of the rows that meet the part's condition. `parsed` has a vector for each of the part's names. */
export async function* rowsWhere(
  parser: Parser,
  part: Part,
  parsed: AsyncIterable<Batch>,
  columns: Column[],
  batch: Batch,
): AsyncIterable<Batch> {
  const { dialect } = parser;
  // DuckDB takes names that differ only in letter case for one column. So the columns are selected by alias, and their
  // real names serve only the condition.
  const aliases = new Map(part.names.map((name, i) => [name, `_rowferry_${i}`]));
  const aliased = { ...part, names: [...aliases.values(), ...part.names] };
  const list = columns.map(({ name }) => aliases.get(name) ?? dialect.quote(name));
  const fields = part.names.map((_, i) => `c${i}`);
  const types = ['filler', ...fields].map((field) => `${field}: 'VARCHAR'`).join(', ');
  const sink = new ByteSink();
  const select = (path: string): string => {
    const size = sink.length + SPARE_BYTES;
    const from = `read_csv(${path}, columns = {${types}}, delim = ',', quote = '"', escape = '"', new_line = '\\n',
      allow_quoted_nulls = false, auto_detect = false, header = false, hive_partitioning = false, parallel = false,
      max_line_size = ${size}, buffer_size = ${size})`;
    return selectOf(dialect, aliased, [...fields, ...fields], from, list);
  };
  for await (const rows of parsed) {
    writeRows(rows, sink);
    if (sink.length < WINDOW_BYTES) continue;
    yield* parser.parse(sink.written(), select, columns, batch);
    sink.length = 0;
  }
  if (sink.length > 0) yield* parser.parse(sink.written(), select, columns, batch);
}
