import { Batch, type ByteSink, type Vector } from '../../batch/index.js';
import { Failure, quoted, ServerRefusal } from '../../errors.js';
import { pointerTo, withNumbersQuoted } from '../../sql/index.js';
import { inSourceFile, type StoredFile } from '../../storage/index.js';
import { isJson } from '../../types/index.js';
import { type FormatReader, type Part, selectOf, textColumn, type Tools } from './format.js';
import { hasEscape, Members, QUOTE } from './json-members.js';
import { LONGEST_ROW_BYTES, TextStream } from './text-stream.js';

const LF = 0x0a;
const MOST_KEYS = 4096;
const OBJECT = '_rowferry_object';
const ONE_TO_A_LINE =
  "JSON Lines has one object to a line. For other JSON, use --source duckdb::memory: and a --query over read_json('PATH').";

/**
 * Whether a value was not a string in the JSON, and so can be spelled in only one way. A text vector does not use
 * `words`, so the mark is kept there.
 */
export const isBare = ({ words }: Vector, row: number): boolean => words[row * 2] === 1;

function countLines(bytes: Buffer): number {
  let lines = 0;
  for (let at = bytes.indexOf(LF); at >= 0; at = bytes.indexOf(LF, at + 1)) lines++;
  return lines;
}

/** DuckDB's line numbers are off by one or more, so the faulty line is looked for here. */
function malformed(path: string, piece: Buffer, first: number, error: Error): Failure {
  const lines = piece.toString().split('\n');
  const at = lines.findIndex((line) => line.trim() !== '' && !isJson(line));
  if (at < 0)
    return new Failure('FILE_MALFORMED', `${path} is not sound JSON. ${error.message}`, inSourceFile(path), {
      cause: error,
    });
  return new Failure(
    'FILE_MALFORMED',
    `In ${path}, line ${first + at} is not JSON: ${quoted(lines[at])}. ${ONE_TO_A_LINE}`,
    inSourceFile(path, first + at),
    { cause: error },
  );
}

/** Yields each valid line that meets the part's condition, in batches of one column. */
async function* objectsOf({ storage, parser, reading }: Tools, part: Part, batch: Batch): AsyncIterable<Batch> {
  const { dialect } = parser;
  const { file, where } = part;
  const keys = where ? part.names : [];
  const fields = keys.map((key) => {
    const pointer = dialect.literal(pointerTo(key));
    const document = `CASE json_type(json, ${pointer}) WHEN 'DOUBLE' THEN ${withNumbersQuoted(dialect, 'json')} ELSE json::VARCHAR END`;
    return `(${document}) ->> ${pointer}`;
  });
  const stream = await TextStream.open(storage, file, reading);
  try {
    for (let line = 1; ;) {
      const piece = stream.bytes.subarray(0, stream.ended ? undefined : stream.bytes.lastIndexOf(LF) + 1);
      stream.requireUtf8(piece, line);
      const select = (path: string): string => {
        const options = `format = 'newline_delimited', hive_partitioning = false, maximum_object_size = ${Math.max(piece.length + 1024, 1 << 24)}`;
        const from = `read_json_objects(${path}, ${options})`;
        return selectOf(dialect, { ...part, names: [OBJECT, ...keys] }, ['json::VARCHAR', ...fields], from, [OBJECT]);
      };
      try {
        if (piece.length > 0) yield* parser.parse(piece, select, [textColumn(OBJECT)], batch);
      } catch (error) {
        throw error instanceof ServerRefusal && error.message.includes('Malformed JSON')
          ? malformed(file.path, piece, line, error)
          : error;
      }
      if (stream.ended) return;
      line += countLines(piece);
      if (stream.bytes.length - piece.length > LONGEST_ROW_BYTES)
        throw new Failure(
          'LIMIT_EXCEEDED',
          `In ${file.path}, line ${line} is over ${LONGEST_ROW_BYTES >> 20} MB long. ${ONE_TO_A_LINE}`,
          inSourceFile(file.path, line),
        );
      await stream.advance(piece.length);
    }
  } finally {
    await stream.close();
  }
}

/** Adds each new key to `keys`, after the key that precedes it in its object. Returns the number of rows. */
async function gatherKeys(tools: Tools, file: StoredFile, keys: string[]): Promise<number> {
  const members = new Members();
  const lastSeen = new Map(keys.map((key) => [key, 0]));
  let position = 0;
  for await (const { vectors, rows } of objectsOf(tools, { file, names: [], model: '', constants: [] }, new Batch(1))) {
    const [{ data, offsets }] = vectors;
    for (let row = 0; row < rows; row++) {
      position++;
      if (!members.open(data.bytes, offsets[row], offsets[row + 1]))
        throw new Failure(
          'FILE_MALFORMED',
          `In ${file.path}, row ${position} is no object. ${ONE_TO_A_LINE}`,
          inSourceFile(file.path, position),
        );
      for (let before: string | undefined; members.next(); before = members.key) {
        const seen = lastSeen.get(members.key);
        if (seen === position)
          throw new Failure(
            'FILE_MALFORMED',
            `In ${file.path}, row ${position} has the key ${quoted(members.key)} twice. Remove one.`,
            { ...inSourceFile(file.path, position), column: members.key },
          );
        lastSeen.set(members.key, position);
        if (seen === undefined)
          keys.splice(before === undefined ? keys.length : keys.indexOf(before) + 1, 0, members.key);
      }
      if (keys.length > MOST_KEYS)
        throw new Failure(
          'LIMIT_EXCEEDED',
          `The objects of ${file.path} have over ${MOST_KEYS} keys, too many for columns. Nest them under one key.`,
          inSourceFile(file.path),
        );
    }
  }
  return position;
}

/** A JSON column takes each value as it is written, `null` included. Any other column takes the content of a string. */
function storeValue(data: ByteSink, { start, end }: Members, vector: Vector, row: number, asDocument: boolean): void {
  const { bytes } = data;
  const bare = asDocument || bytes[start] !== QUOTE;
  if (!asDocument && end - start === 4 && bytes[start] === 0x6e) return;
  vector.valid[row] = 1;
  vector.words[row * 2] = bare ? 1 : 0;
  if (bare) vector.data.copy(data, start, end);
  else if (hasEscape(bytes, start, end)) vector.data.utf8(JSON.parse(bytes.toString('utf8', start, end)) as string);
  else vector.data.copy(data, start + 1, end - 1);
}

export const jsonLines: FormatReader = {
  isText: true,
  /** Any row may bring a new key, so all rows are read. */
  async describe(tools, files) {
    const keys: string[] = [];
    let rows = 0;
    for (const file of files) rows += await gatherKeys(tools, file, keys);
    if (keys.length === 0) return undefined;
    const rowBytes = files.reduce((sum, { size }) => sum + size, 0) / rows;
    return { model: files[0].path, columns: keys.map(textColumn), named: true, rowBytes, layout: 'JSON Lines' };
  },

  open(tools, part, columns, batch, into) {
    const places = new Map(columns.map(({ name }, i) => [name, i]));
    const asDocument = columns.map((_, i) => into?.[i].type.kind === 'json');
    const constants = part.constants.flatMap(([name, value]) => {
      const place = places.get(name);
      return place === undefined || value === null ? [] : { place, value };
    });
    const members = new Members();
    async function* batches(): AsyncIterable<Batch> {
      const { vectors } = batch;
      for await (const objects of objectsOf(tools, part, new Batch(1, batch.capacity))) {
        const [{ data, offsets }] = objects.vectors;
        batch.clear();
        batch.rows = objects.rows;
        for (const { valid, words } of vectors) for (const array of [valid, words]) array.fill(0);
        for (let row = 0; row < objects.rows; row++) {
          members.open(data.bytes, offsets[row], offsets[row + 1]);
          while (members.next()) {
            const place = places.get(members.key);
            if (place !== undefined) storeValue(data, members, vectors[place], row, asDocument[place]);
          }
          for (const { place, value } of constants) {
            vectors[place].valid[row] = 1;
            vectors[place].data.utf8(value);
          }
          for (const vector of vectors) vector.offsets[row + 1] = vector.data.length;
        }
        yield batch;
      }
    }
    return Promise.resolve({ leansToPoint: true, batches: batches() });
  },
};
