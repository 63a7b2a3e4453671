import { isUtf8 } from 'node:buffer';
import { Batch } from '../../../runner/batch/batch.js';
import { engine } from '../../../runner/engines/mssql/index.js';
import { rowDecoder } from '../../../runner/engines/mssql/tds/decoder.js';
import { Reply } from '../../../runner/engines/mssql/tds/reply.js';
import type { WireColumn } from '../../../runner/engines/mssql/tds/type-info.js';
import { type TypeFacts, mssqlColumn, neutralType } from '../../../runner/engines/mssql/types.js';
import { END_OF_ROWS, openingOf } from '../../../runner/engines/mssql/writer.js';
import { conversion } from '../../../runner/types/conversion.js';
import { inTurn } from '../../../runner/types/steps.js';
import { textOf } from '../../../runner/types/text-form.js';
import { TEXT, textVector } from '../../unit/support.js';
import { COLLATIONS } from './types.js';

/* The product's codec, from text and to text. */

export type Cell = string | null;

/** Stands for a value that the decoder marks, so that the run stops at its row. */
export const INVALID_TEXT = '(invalid text)';

export function* cut(whole: Buffer, ...sizes: number[]): Generator<Buffer> {
  for (let at = 0, turn = 0; at < whole.length; turn++) yield whole.subarray(at, (at += sizes[turn % sizes.length]));
}

/** Parses after every piece. */
export async function decode(pieces: Buffer | Iterable<Buffer>, capacity = 64) {
  let columns: WireColumn[] = [];
  const rows: Cell[][] = [];
  const reply = new Reply((sent) => {
    columns = sent;
    return rowDecoder(
      new Batch(sent.length, capacity),
      sent.map(({ type }) => type),
    );
  });
  for await (const batch of reply.read(Buffer.isBuffer(pieces) ? [pieces] : pieces, 1)) {
    const types = columns.map(({ type }) => neutralType(type));
    for (let row = 0; row < batch.rows; row++) {
      rows.push(
        batch.vectors.map((vector, i) => {
          if (!vector.valid[row]) return null;
          return 'unverified' in types[i] && !isUtf8(vector.bytesAt(row))
            ? INVALID_TEXT
            : textOf(types[i], vector, row);
        }),
      );
    }
  }
  return { columns, rows, reply };
}

/** A bulk load of the rows, through every check, and what the checks said. It reads as a reply too. */
export function encode(types: (string | TypeFacts)[], rows: Cell[][]): { load: Buffer; verdicts: string[] } {
  const verdicts: string[] = [];
  const judge = { loss: (kind: string) => verdicts.push(kind), refuse: () => verdicts.push('refused') };
  const columns = types.map((type, i) =>
    mssqlColumn(`c${i}`, { collation: COLLATIONS[1252], ...(typeof type === 'string' ? { type } : type) }),
  );
  const vectors = columns.map((column, i) => {
    const values = rows.map(({ [i]: text }) =>
      text && column.type.kind === 'binary' ? Buffer.from(text, 'hex') : text,
    );
    const steps = [conversion(TEXT, column.type, judge), ...engine.valueChecks!(column, judge)];
    return inTurn(steps)(textVector(values), rows.length);
  });
  const encoded = engine.encoder({ name: 'bulk' }, columns)(vectors, rows.length);
  return { load: Buffer.concat([openingOf(columns), encoded, END_OF_ROWS]), verdicts };
}

/** What a column would hold of a value, after any verdicts on the way. */
export async function stored(type: string | TypeFacts, value: string): Promise<string> {
  const { load, verdicts } = encode([type], [[value]]);
  return [...verdicts, (await decode(load)).rows[0][0] ?? 'NULL'].join(': ');
}
