import { Batch, type Vector } from '../../batch/batch.js';
import type { ByteSink } from '../../batch/byte-sink.js';
import { Failure, ServerRefusal, quoted } from '../../errors.js';
import { isJson } from '../../types/json-text.js';
import { pointerTo, withNumbersQuoted } from '../../sql/json-numbers.js';
import { type FormatReader, type Part, type Tools, selectOf, textColumn } from './format.js';
import { Members, QUOTE, hasEscape } from './json-members.js';
import type { StoredFile } from '../../storage/reader.js';
import { LONGEST_ROW_BYTES, TextStream } from './text-stream.js';

const LF = 0x0a;
const MOST_KEYS = 4096;
const OBJECT = '_rowferry_object';
const ONE_TO_A_LINE =
  "JSON Lines has one object to a line. For other JSON, use --source duckdb::memory: and a --query over read_json('PATH').";

/** A value that was no string in JSON, and so is spelled in one way only. Text leaves `words` free for the mark. */
export const isBare = ({ words }: Vector, row: number): boolean => words[row * 2] === 1;

function countLines(bytes: Buffer): number {
  let lines = 0;
  for (let at = bytes.indexOf(LF); at >= 0; at = bytes.indexOf(LF, at + 1)) lines++;
  return lines;
}

/** DuckDB's own count of lines is off by one or more. */
function malformed(path: string, piece: Buffer, first: number, error: Error): Failure {
  const lines = piece.toString().split('\n');
  const at = lines.findIndex((line) => line.trim() !== '' && !isJson(line));
  if (at < 0) return new Failure('FILE_MALFORMED', `${path} is not sound JSON. ${error.message}`);
  return new Failure(
    'FILE_MALFORMED',
    `In ${path}, line ${first + at} is not JSON: ${quoted(lines[at])}. ${ONE_TO_A_LINE}`,
  );
}

/** Each valid line that meets the part's condition, as the one column of a batch. */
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
        );
      await stream.advance(piece.length);
    }
  } finally {
    await stream.close();
  }
}

/** Adds the keys that are new, each after the one that it follows in its object. Gives the number of rows. */
async function gatherKeys(tools: Tools, file: StoredFile, keys: string[]): Promise<number> {
  const members = new Members();
  const lastSeen = new Map(keys.map((key) => [key, 0]));
  let position = 0;
  for await (const { vectors, rows } of objectsOf(tools, { file, names: [], model: '', constants: [] }, new Batch(1))) {
    const [{ data, offsets }] = vectors;
    for (let row = 0; row < rows; row++) {
      position++;
      if (!members.open(data.bytes, offsets[row], offsets[row + 1]))
        throw new Failure('FILE_MALFORMED', `In ${file.path}, row ${position} is no object. ${ONE_TO_A_LINE}`);
      for (let before: string | undefined; members.next(); before = members.key) {
        const seen = lastSeen.get(members.key);
        if (seen === position)
          throw new Failure(
            'FILE_MALFORMED',
            `In ${file.path}, row ${position} has the key ${quoted(members.key)} twice. Remove one.`,
          );
        lastSeen.set(members.key, position);
        if (seen === undefined)
          keys.splice(before === undefined ? keys.length : keys.indexOf(before) + 1, 0, members.key);
      }
      if (keys.length > MOST_KEYS)
        throw new Failure(
          'LIMIT_EXCEEDED',
          `The objects of ${file.path} have over ${MOST_KEYS} keys, too many for columns. Nest them under one key.`,
        );
    }
  }
  return position;
}

/** A column of documents takes each value as it stands, `null` included. Any other takes a string's content. */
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
  /** Any row may bring a new key, so all are read. */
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
    const constants = part.constants.filter(([name, value]) => places.has(name) && value !== null);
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
          for (const [name, value] of constants) {
            vectors[places.get(name)!].valid[row] = 1;
            vectors[places.get(name)!].data.utf8(value!);
          }
          for (const vector of vectors) vector.offsets[row + 1] = vector.data.length;
        }
        yield batch;
      }
    }
    return Promise.resolve({ leansToPoint: true, batches: batches() });
  },
};
