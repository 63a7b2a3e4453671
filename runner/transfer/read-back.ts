import { isAscii } from 'node:buffer';
import type { Vector } from '../batch/batch.js';
import type { ReadBack } from '../engines/engine.js';
import { ServerRefusal, quoted } from '../errors.js';
import { haveSameType } from '../types/column.js';
import { canonicalJson } from '../types/json-text.js';
import type { Judge } from '../types/loss.js';
import type { ColumnPair } from './mapping.js';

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

/** Asks the target what it would store for a vector's values, and has each difference judged. */
export async function readBack(
  server: ReadBack,
  { to }: ColumnPair,
  vector: Vector,
  rows: number,
  judge: Judge,
): Promise<void> {
  const isDocument = to.type.kind === 'json' || to.type.kind === 'array';
  const changes = new Map<number, Buffer>();

  const ask = async (asked: number[]): Promise<void> => {
    const values = asked.map((row) => vector.bytesAt(row));
    let stored: Buffer[];
    try {
      stored = await server.stored(to, values);
    } catch (error) {
      if (!(error instanceof ServerRefusal)) throw error;
      // The server does not say which value it refused, so we halve the list until we know.
      if (asked.length === 1) return judge.refuse(asked[0], `is refused. ${error.message.replace(/\.$/, '')}`);
      await ask(asked.slice(0, asked.length >> 1));
      return ask(asked.slice(asked.length >> 1));
    }
    values.forEach((value, i) => {
      if (
        value.equals(stored[i]) ||
        (isDocument && canonicalJson(value.toString()) === canonicalJson(stored[i].toString()))
      )
        return;
      judge.loss(
        'coerce',
        asked[i],
        `would be stored as ${quoted(stored[i].toString(to.type.kind === 'geometry' ? 'hex' : 'utf8'))}`,
      );
      changes.set(asked[i], stored[i]);
    });
  };

  const doubtful = Array.from({ length: rows }, (_, row) => row).filter(
    (row) => vector.valid[row] && DOUBTS[to.readBack!](vector.bytesAt(row)),
  );
  if (doubtful.length > 0) await ask(doubtful);
  vector.replace(changes, rows);
}
