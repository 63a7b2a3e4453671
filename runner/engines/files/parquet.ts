import { rm } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { Batch } from '../../batch/index.js';
import { Failure, quoted, ServerRefusal } from '../../errors.js';
import { inexactColumns } from '../../sql/index.js';
import { inSourceFile, type StoredFile } from '../../storage/index.js';
import type { Column } from '../../types/index.js';
import { type FormatReader, placesOf, selectOf, type Tools } from './format.js';
import { originsOf } from './origins.js';
import { scanPages } from './pages/scan.js';
import type { Parser } from './parser.js';
import { copiesOf } from './text-stream.js';

/**
 * Each parser's latest local copy. The file that was fetched to describe the table is also the first to be read, so it
 * is fetched only once.
 */
const fetched = new WeakMap<Parser, { of: string; path: string }>();

/** Parquet is read from its end, so a remote file is fetched whole. */
async function localPath({ storage, parser }: Tools, file: StoredFile): Promise<string> {
  if (storage.verify) return storage.verify(file).then(() => resolve(file.path));
  const earlier = fetched.get(parser);
  if (earlier?.of === file.path) return earlier.path;
  if (earlier) await rm(earlier.path, { force: true });
  const path = await parser.stage(copiesOf(storage.bytes(file)));
  fetched.set(parser, { of: file.path, path });
  return path;
}

/** DuckDB's message names the temporary copy or no file at all, so the file's real path is put in. */
function naming(file: StoredFile, path: string, error: unknown): unknown {
  if (!(error instanceof ServerRefusal)) return error;
  return new Failure(
    'FILE_MALFORMED',
    `Cannot read ${file.path} as Parquet. ${error.message.replaceAll(path, file.path)}`,
    inSourceFile(file.path),
    { cause: error },
  );
}

const scanOf = (parser: Parser, path: string): string =>
  `read_parquet(${parser.literalPath(path)}, hive_partitioning = false)`;

async function columnsOf(parser: Parser, path: string): Promise<Column[]> {
  return (await parser.session()).describeQuery(`SELECT * FROM ${scanOf(parser, path)}`);
}

async function refuseInexact(parser: Parser, file: StoredFile, path: string, wanted: Column[]): Promise<void> {
  const session = await parser.session();
  const names = new Set(wanted.map(({ name }) => name));
  const files = { paths: parser.literalPath(path), label: file.path, matters: (name: string) => names.has(name) };
  const [problem] = (await inexactColumns((sql) => session.query(sql), parser.dialect, files)).values();
  if (problem) throw new Failure('FILE_MALFORMED', problem, inSourceFile(file.path));
}

/** DuckDB does not say which column it could not decode, so each is read alone until one fails. */
async function blameColumn(parser: Parser, file: StoredFile, path: string, columns: Column[]): Promise<void> {
  await parser.restart();
  const session = await parser.session();
  for (const { name } of columns) {
    await session
      .query(`SELECT max(hash(${parser.dialect.quote(name)})) FROM ${scanOf(parser, path)}`)
      .catch((error: unknown) => {
        if (!(error instanceof ServerRefusal)) throw error;
        throw new Failure(
          'FILE_MALFORMED',
          `Cannot read column ${quoted(name)} of ${file.path}. ${error.message.replaceAll(path, file.path)} ` +
            'Write the file again, or leave the column out with --excludecolumns.',
          { ...inSourceFile(file.path), column: name },
          { cause: error },
        );
      });
  }
}

export const parquet: FormatReader = {
  isText: false,
  async describe(tools, [file]) {
    const { parser } = tools;
    const path = await localPath(tools, file);
    try {
      const columns = await columnsOf(parser, path);
      const [[rows]] = await (
        await parser.session()
      ).query(`SELECT num_rows FROM parquet_file_metadata(${parser.literalPath(path)})`);
      return {
        model: file.path,
        columns,
        named: true,
        rowBytes: file.size / Math.max(Number(rows), 1),
        layout: 'Parquet',
      };
    } catch (error) {
      throw naming(file, path, error);
    }
  },

  async open(tools, part, columns, batch) {
    const { parser, storage } = tools;
    const { dialect } = parser;
    const { file } = part;
    const path = await localPath(tools, file);
    async function* batches(): AsyncIterable<Batch> {
      let read: Column[] = [];
      try {
        const own = await columnsOf(parser, path);
        const places = placesOf(
          part,
          own.map(({ name }) => name),
        );
        const aligned = places.map((place) => own[place]);
        read = columns.flatMap(({ name, native }) => {
          const column = aligned[part.names.indexOf(name)];
          if (!column || column.native === native) return column ?? [];
          throw new Failure(
            'COLUMN_MISMATCH',
            `Column ${quoted(name)} is ${column.native} in ${file.path}, but ${native} in ${part.model}. Import them apart.`,
            { ...inSourceFile(file.path), column: name },
          );
        });
        await refuseInexact(parser, file, path, read);
        const fields = aligned.map(({ name }) => dialect.quote(name));
        const list = columns.map((column) =>
          part.names.includes(column.name) ? dialect.selectValue(column) : dialect.quote(column.name),
        );
        const origins = originsOf(
          part,
          places,
          columns.map(({ name }) => name),
        );
        const done = part.where ? 0 : yield* scanPages(path, own, origins, batch);
        const select = selectOf(dialect, part, fields, scanOf(parser, path), list);
        // DuckDB's one thread gives the rows in the file's order.
        if (done !== undefined) yield* parser.read(done > 0 ? `${select} OFFSET ${done}` : select, columns, batch);
      } catch (error) {
        if (error instanceof ServerRefusal) await blameColumn(parser, file, path, read);
        throw naming(file, path, error);
      }
      await storage.verify?.(file);
    }
    return { leansToPoint: true, batches: batches() };
  },
};
