import type { ByteSink } from '../../batch/index.js';

/* Thrift's compact protocol, as far as Parquet's page headers and footer need it. */

/** A struct's fields under their ids. A number is written as an i32, a bigint as an i64, and an array as a list. */
export interface Struct {
  [id: number]: Value | undefined;
}

type Value = boolean | number | bigint | string | Struct | Value[];

function typeOf(value: Value): number {
  if (typeof value === 'boolean') return value ? 1 : 2;
  if (typeof value === 'object') return Array.isArray(value) ? 9 : 12;
  return typeof value === 'number' ? 5 : typeof value === 'bigint' ? 6 : 8;
}

export function putVarint(sink: ByteSink, value: number): void {
  for (; value >= 0x80; value = Math.floor(value / 0x80)) sink.byte((value % 0x80) | 0x80);
  sink.byte(value);
}

/** No number here is negative, so its zigzag form is its double. */
function putValue(sink: ByteSink, value: Value): void {
  if (typeof value === 'number' || typeof value === 'bigint') {
    putVarint(sink, Number(value) * 2);
  } else if (typeof value === 'string') {
    putVarint(sink, Buffer.byteLength(value));
    sink.utf8(value);
  } else if (Array.isArray(value)) {
    sink.byte((Math.min(value.length, 15) << 4) | typeOf(value[0] ?? {}));
    if (value.length >= 15) putVarint(sink, value.length);
    for (const item of value) putValue(sink, item);
  } else if (typeof value === 'object') {
    putStruct(sink, value);
  }
}

/** A field's id is written as its distance from the one before if that is at most 15, and otherwise in full. */
export function putStruct(sink: ByteSink, struct: Struct): void {
  let previous = 0;
  for (const [key, value] of Object.entries(struct) as [string, Value | undefined][]) {
    if (value === undefined) continue;
    const step = Number(key) - previous;
    sink.byte((step <= 15 ? step << 4 : 0) | typeOf(value));
    if (step > 15) putValue(sink, Number(key));
    putValue(sink, value);
    previous = Number(key);
  }
  sink.byte(0);
}
