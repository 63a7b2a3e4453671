import type { Batch } from '../../batch/index.js';
import { quoted } from '../../errors.js';
import type { Column } from '../../types/index.js';
import { findLayout, type Layout } from './csv-layout.js';
import { type Piece, piecesOf, type RowRules } from './csv-rows.js';
import { emptyFailure, type FormatReader, type Part, placesOf, selectOf, textColumn, type Tools } from './format.js';
import { TextStream } from './text-stream.js';

/** DuckDB needs a buffer that is somewhat longer than the longest line. */
const SPARE_BYTES = 1024;

/**
 * A row of only delimiters may be an empty spreadsheet row, or a database's dump of a row of NULLs. It is taken for
 * empty if the target would refuse a row of NULLs, or if a title or a byte order mark shows that the file comes from a
 * spreadsheet.
 */
function rowRules({ reading }: Tools, stream: TextStream, { titled, names }: Layout, into: Column[] = []): RowRules {
  const cannotBeData = titled || stream.hadBom || into.some(({ nullable }) => !nullable);
  return {
    emptyRows: reading.emptyRows ?? (names.length === 1 ? 'keep' : cannotBeData ? 'skip' : 'stop'),
    typed: into.some(({ type }) => !['text', 'bits'].includes(type.kind)),
  };
}

function readCsv(
  { parser: { dialect }, reading }: Tools,
  part: Part,
  layout: Layout,
  piece: Piece,
  path: string,
): string {
  const { names, delimiter } = layout;
  const quote = reading.noQuotes ? '' : '"';
  const nulls = reading.nullString ? [...reading.nullString, ...(names.length === 1 ? [''] : [])] : [''];
  const options = {
    columns: `{${names.map((_, i) => `c${i}: 'VARCHAR'`).join(', ')}}`,
    delim: dialect.literal(delimiter),
    quote: dialect.literal(quote),
    escape: dialect.literal(quote),
    new_line: piece.lineEnd === '\n' ? "'\\n'" : "'\\r\\n'",
    nullstr: `[${nulls.map((text) => dialect.literal(text)).join(', ')}]`,
    allow_quoted_nulls: false,
    auto_detect: false,
    header: false,
    skip: 1,
    hive_partitioning: false,
    parallel: false,
    max_line_size: piece.bytes.length + SPARE_BYTES,
    buffer_size: piece.bytes.length + SPARE_BYTES,
  };
  const call = `read_csv(${path}, ${Object.entries(options)
    .map(([name, value]) => `${name} = ${value}`)
    .join(', ')})`;
  const guards = names.flatMap((name, i) => {
    const message = `Column ${i + 1} of ${part.file.path} has no name in the header, but holds a value. Give it a name`;
    return name ? [] : `CASE WHEN trim(c${i}) <> '' THEN error(${dialect.literal(message)}) ELSE true END`;
  });
  return guards.length > 0 ? `${call} WHERE ${guards.join(' AND ')}` : call;
}

export const delimited = (usual: string): FormatReader => ({
  isText: true,
  async describe({ storage, reading }, files, expected) {
    for (const file of files) {
      const stream = await TextStream.open(storage, file, reading);
      await stream.close();
      const layout = findLayout(stream, usual, reading, expected);
      if (!layout) continue;
      const fields = layout.names.length > 1 ? `delimiter ${quoted(layout.delimiter)}` : 'one column';
      return {
        model: file.path,
        columns: layout.names.flatMap((name) => (name ? textColumn(name) : [])),
        named: !reading.noHeader,
        header: reading.noHeader
          ? undefined
          : layout.names.flatMap((name, i) => (name ? (layout.headings[i] ?? '') : [])),
        rowBytes: layout.rowBytes,
        warning:
          layout.quotesEmpty && !reading.emptyStrings && !reading.nullString
            ? `${file.path} quotes every field, so its "" may stand for NULL. Text columns get the empty string. Choose with --emptystrings keep or --emptystrings null`
            : undefined,
        layout: `${fields}, ${reading.noHeader ? 'no header, ' : ''}rows from line ${layout.line}`,
      };
    }
  },

  async open(tools, part, columns, batch, into) {
    const { storage, parser, reading } = tools;
    const stream = await TextStream.open(storage, part.file, reading);
    const layout = findLayout(stream, usual, reading, part.names);
    // DuckDB takes names that differ only in letter case for one column. So the columns are selected by alias, and
    // their real names are added only for the user's condition.
    const aliases = new Map(part.names.map((name, i) => [name, `_rowferry_${i}`]));
    const aliased = { ...part, names: [...aliases.values(), ...(part.where ? part.names : [])] };
    const list = columns.map(({ name }) => aliases.get(name) ?? parser.dialect.quote(name));
    async function* batches(): AsyncIterable<Batch> {
      try {
        if (!layout && reading.noHeader) return;
        if (!layout) throw emptyFailure(part.file.path);
        const fields = placesOf(part, layout.names).map((place) =>
          reading.emptyStrings === 'null' ? `nullif(c${place}, '')` : `c${place}`,
        );
        for await (const piece of piecesOf(stream, layout, reading, rowRules(tools, stream, layout, into))) {
          const select = (path: string): string =>
            selectOf(parser.dialect, aliased, [...fields, ...fields], readCsv(tools, part, layout, piece, path), list);
          yield* parser.parse(piece.bytes, select, columns, batch);
        }
      } finally {
        await stream.close();
      }
    }
    return { leansToPoint: layout?.delimiter === ',', batches: batches() };
  },
});
