import { Batch } from '../../batch/index.js';
import { quoted } from '../../errors.js';
import type { Column } from '../../types/index.js';
import { FieldCopier } from './csv-fields.js';
import { findLayout, type Layout } from './csv-layout.js';
import { piecesOf, type RowRules } from './csv-rows.js';
import { rowsWhere } from './csv-where.js';
import { emptyFailure, type FormatReader, placesOf, textColumn, type Tools } from './format.js';
import { originsOf } from './origins.js';
import { TextStream } from './text-stream.js';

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
    async function* parsed(names: string[], filled: Batch): AsyncIterable<Batch> {
      try {
        if (!layout && reading.noHeader) return;
        if (!layout) throw emptyFailure(part.file.path);
        const origins = originsOf(part, placesOf(part, layout.names), names);
        const copier = new FieldCopier(stream, layout, reading, origins, filled);
        const rules = rowRules(tools, stream, layout, into);
        for await (const piece of piecesOf(stream, layout, reading, rules, filled.capacity)) {
          tools.signal.throwIfAborted();
          yield* copier.batchesOf(piece);
        }
      } finally {
        await stream.close();
      }
    }
    const wanted = columns.map(({ name }) => name);
    const batches = part.where
      ? rowsWhere(parser, part, parsed(part.names, new Batch(part.names.length)), columns, batch)
      : parsed(wanted, batch);
    return { leansToPoint: layout?.delimiter === ',', batches };
  },
});
