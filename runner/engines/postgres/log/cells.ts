import { fromUnits } from '../../../batch/index.js';
import { type CellParser, parserFor } from '../../../codec/index.js';
import type { Column } from '../../../types/index.js';
import { arrayToJson } from '../arrays.js';
import { byteEncodingOf, decodeLogged } from '../sql-ascii.js';

/** Parses a type's text output into the same value that `decoder.ts` makes from its binary form. */
export function cellParser(column: Column): CellParser {
  const { codec, type } = column;
  const parse = parserFor(type);
  const after =
    (respell: (text: string) => string | Uint8Array): CellParser =>
    (cell, vector, row) =>
      parse(respell(cell as string), vector, row);

  if (byteEncodingOf(column)) return after((text) => decodeLogged(text, column));
  if (codec.startsWith('array')) return after((text) => arrayToJson(text, codec));
  if (type.kind === 'binary') return after((text) => Buffer.from(text.slice('\\x'.length), 'hex'));
  if (type.kind === 'geometry') return after((text) => Buffer.from(text, 'hex'));
  if (codec === 'money' && type.kind === 'decimal') {
    // In every locale, money is printed with all the digits of the stored integer, and with a minus or brackets if
    // negative.
    return after((text) =>
      fromUnits(BigInt((/[-(\u2212]/.test(text) ? '-' : '') + text.replace(/\D/g, '')), type.scale),
    );
  }
  if (codec === 'numeric') {
    return (cell, { data }) => {
      data.ascii(cell as string);
      return true;
    };
  }
  if (type.kind === 'float') {
    return (cell, { numbers }, row) => {
      numbers[row] = type.bits === 32 ? toFloat32(cell as string) : Number(cell);
      return true;
    };
  }
  return parse;
}

/**
 * Rounding first to a double and then to a float misreads the shortest text of this one magnitude, so it gets another
 * digit.
 */
function toFloat32(text: string): number {
  return Math.fround(Number(text.endsWith('7.038531e-26') ? text.replace('531e', '5307e') : text));
}
