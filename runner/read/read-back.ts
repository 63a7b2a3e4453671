import { isAscii } from 'node:buffer';
import { rowsFrom, type Vector } from '../batch/index.js';
import type { ReadBack } from '../engines/api/index.js';
import { quoted, ServerRefusal } from '../errors.js';
import { canonicalJson, type Column, haveSameType, type Judge } from '../types/index.js';
import type { ColumnPair } from './column-pairs.js';

const DOUBTS = {
  all: () => true,
  'non-ascii': (value: Buffer) => !isAscii(value),
  numbers: (value: Buffer) => /\d[.eE]|\d{19}|\\u[dD]/.test(value.toString('latin1')),
};

export function needsReadBack({ from, to }: ColumnPair): boolean {
  if (!to.readBack || (to.readBack !== 'numbers' && haveSameType(from, to))) return false;
  const keepsTime =
    from.type.kind === 'time' &&
    to.type.kind === 'interval' &&
    (to.type.fractionDigits ?? -1) >= from.type.fractionDigits;
  return !keepsTime;
}

/**
 * Gives the server's answer for each of some rows. If the server refuses a value, the judge is told, and that row gets
 * no answer.
 */
async function answers(
  ask: (values: Buffer[]) => Promise<Buffer[]>,
  vector: Vector,
  asked: number[],
  judge: Judge,
): Promise<[row: number, answer: Buffer][]> {
  if (asked.length === 0) return [];
  try {
    return (await ask(asked.map((row) => vector.bytesAt(row)))).map((answer, i) => [asked[i], answer]);
  } catch (error) {
    if (!(error instanceof ServerRefusal)) throw error;
    if (asked.length === 1) {
      judge.refuse(asked[0], `is refused. ${error.message.replace(/\.$/, '')}`);
      vector.valid[asked[0]] = 0;
      return [];
    }
    // The server does not say which value it refused, so the list is halved until that is known.
    const half = asked.length >> 1;
    return [
      ...(await answers(ask, vector, asked.slice(0, half), judge)),
      ...(await answers(ask, vector, asked.slice(half), judge)),
    ];
  }
}

function validRows(vector: Vector, rows: number): number[] {
  return rowsFrom(0, rows).filter((row) => vector.valid[row]);
}

/** Asks the target what it would store for a vector's values, and has each difference judged. */
export async function readBack(
  server: ReadBack,
  { to }: ColumnPair,
  vector: Vector,
  rows: number,
  judge: Judge,
): Promise<void> {
  const isDocument = to.type.kind === 'json' || to.type.kind === 'array';
  const doubtful = validRows(vector, rows).filter((row) => DOUBTS[to.readBack ?? 'all'](vector.bytesAt(row)));
  const changes = (await answers((values) => server.stored!(to, values), vector, doubtful, judge)).filter(
    ([row, stored]) => {
      const value = vector.bytesAt(row);
      return (
        !value.equals(stored) && !(isDocument && canonicalJson(value.toString()) === canonicalJson(stored.toString()))
      );
    },
  );
  for (const [row, stored] of changes) {
    judge.loss(
      'coerce',
      row,
      `would be stored as ${quoted(stored.toString(to.type.kind === 'geometry' ? 'hex' : 'utf8'))}`,
    );
  }
  vector.replace(new Map(changes), rows);
}

/** Has the target encode a vector's values, and puts its bytes in their place. */
export async function encodeOnServer(
  server: ReadBack,
  to: Column,
  vector: Vector,
  rows: number,
  judge: Judge,
): Promise<void> {
  const encoded = await answers((values) => server.encoded!(to, values), vector, validRows(vector, rows), judge);
  vector.replace(new Map(encoded), rows);
}
