import { type Batch, isoToEwkb } from '../../batch/index.js';
import { Failure, quoted } from '../../errors.js';
import { type Column, type ColumnType, keptOf } from '../../types/index.js';
import { eachValue, fieldsDecoder } from './tds/decoder.js';
import { RowDecoder } from './tds/rows.js';
import { declaration, type WireColumn } from './tds/type-info.js';
import { neutralType } from './types.js';

/** Converts a shape to EWKB from the form that `neutralValue` selects: a big-endian SRID in four bytes, then WKB. */
export function shapeOf(selected: Buffer): Buffer {
  return isoToEwkb(selected.subarray(4), selected.length < 4 ? 0 : selected.readUInt32BE(0));
}

const decodeShapes = eachValue(({ bytes }, start, length, { data }) =>
  data.append(shapeOf(bytes.subarray(start, start + length))),
);

const formOf = (type: ColumnType): string => `${type.kind === 'geometry' ? 'binary' : type.kind} ${keptOf(type)}`;

/** Checks that the types that the server sends are of the planned kinds, and returns a decoder for the types sent. */
export function resultDecoder(planned: Column[], sent: WireColumn[], batch: Batch): RowDecoder {
  if (sent.length !== planned.length)
    throw new Failure(
      'SOURCE_CHANGED',
      `The source sent ${sent.length} columns, not ${planned.length}. Run it again.`,
      { side: 'source' },
    );
  const decoders = planned.map(({ name, type, native }, i) => {
    if (formOf(type) === formOf(neutralType(sent[i].type)))
      return type.kind === 'geometry' ? decodeShapes : fieldsDecoder(sent[i].type);
    throw new Failure(
      'SOURCE_CHANGED',
      `The source described ${quoted(name)} as ${native}, and sent ${declaration(sent[i].type)}. Run it again, or CAST it in --query.`,
      { side: 'source', column: name },
    );
  });
  return new RowDecoder(
    batch,
    sent.map(({ type }) => type),
    decoders,
  );
}
