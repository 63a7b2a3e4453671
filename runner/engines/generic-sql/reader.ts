import type { Batch } from '../../batch/index.js';
import { type Cell, type CellParser, markReplacements, parserFor, toBatches } from '../../codec/index.js';
import { Failure, quoted } from '../../errors.js';
import type { Column } from '../../types/index.js';
import type { Cells } from './driver.js';
import type { GenericSession } from './session.js';
import { isMeasured } from './sql.js';
import type { Typing } from './typing.js';

/** The length that numbers and times are cast to. A value that fills it may have been cut. */
export const CAST_LENGTH = 250;

const FETCH_BYTES = 1024 * 1024;
const MOST_ROWS_PER_FETCH = 1024;
const CLOCK = /\d:\d\d:\d\d|infinity/;
const OFFSET = /:\d\d(\.\d*)? ?([+-]\d|Z|UTC)/i;

function parserOf({ hex, measure, doubtsEncoding }: Typing, { type }: Column): CellParser {
  const parse = parserFor(type);
  const respelling =
    (respell: (text: string) => Cell | undefined): CellParser =>
    (cell, vector, row) => {
      const value = typeof cell === 'string' ? respell(cell) : cell;
      return value !== undefined && parse(value, vector, row);
    };
  switch (type.kind) {
    case 'text':
      return doubtsEncoding ? respelling(markReplacements) : parse;
    case 'binary':
      return respelling((text) => (hex ? Buffer.from(text, 'hex') : undefined));
    case 'uuid':
      return respelling((text) => text.toLowerCase());
    case 'json':
      return parse;
    case 'timestamp':
      // A server's format may leave out the time, and a driver may call an instant a plain timestamp.
      return respelling((text) =>
        CLOCK.test(text) && (text.includes('infinity') || OFFSET.test(text) === (type.zone === 'utc'))
          ? text.trim()
          : undefined,
      );
    default:
      return respelling((text) => (measure && text.trimEnd().length >= CAST_LENGTH ? undefined : text.trim()));
  }
}

/** Servers count characters or UTF-16 units, and some leave out trailing spaces. */
function isWhole(value: Cell, length: number): boolean {
  if (typeof value !== 'string') return (value as Uint8Array).length === length;
  return value.length === length || (value.length > length && [...value].length >= length);
}

/** Takes out the length that comes before each measured value, and checks the value against it. */
export function withoutLengths(typing: Typing, columns: Column[], cells: Cells, position: number): Cells {
  let at = 0;
  return columns.map(({ name, type }) => {
    if (!isMeasured(typing, type)) return cells[at++];
    const [length, value] = [cells[at++], cells[at++]];
    if (value === null ? length === null : isWhole(value, Number(length))) return value;
    throw new Failure(
      'PROTOCOL_ERROR',
      `In column ${quoted(name)}, row ${position} of its chunk: the value has the length ${Number(length)}, but the driver cut it, ` +
        'at a NUL character or at the size that it reported. Cast the column to a longer or a binary type in --query.',
      { side: 'source', column: name, row: String(position) },
    );
  });
}

/** Each fetch takes as many rows as would fill the budget, judging by the size of the previous fetch. */
async function* fetchFromCursor(session: GenericSession, select: string): AsyncIterable<{ rows: Cells[] }> {
  await session.run(`DECLARE rowferry_rows NO SCROLL CURSOR FOR ${select}`);
  for (let count = 1; ;) {
    const { rows } = await session.call(() => session.driver.run(`FETCH ${count} FROM rowferry_rows`));
    yield { rows };
    if (rows.length < count) break;
    let bytes = 1;
    for (const row of rows) for (const cell of row) bytes += 8 + String(cell).length;
    count = Math.min(Math.ceil((FETCH_BYTES * count) / bytes), count * 8, MOST_ROWS_PER_FETCH);
  }
  await session.run('CLOSE rowferry_rows');
}

async function* fetchRows(session: GenericSession, select: string, columns: Column[]): AsyncIterable<Cells[]> {
  const { product } = session;
  let position = 0;
  for await (const { rows } of product.declaresCursors ? fetchFromCursor(session, select) : session.stream(select)) {
    yield product.measure ? rows.map((cells) => withoutLengths(product, columns, cells, ++position)) : rows;
  }
}

export function readRows(
  session: GenericSession,
  select: string,
  columns: Column[],
  batch: Batch,
): AsyncIterable<Batch> {
  const parsers = columns.map((column) => parserOf(session.product, column));
  return toBatches(fetchRows(session, select, columns), columns, batch, parsers);
}
