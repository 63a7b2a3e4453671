import type { Encoder, Payload } from '../codec/index.js';
import type { FileSettings } from '../job/index.js';
import type { Column, ColumnType, LossKind } from '../types/index.js';

/** Rows are encoded by the lanes, and put together into files by the main thread. */
export interface FileFormat {
  /** Gives the type that the format stores for a source type. Each value is then checked against it. */
  design(type: ColumnType, allowed: LossKind[]): ColumnType;
  encoder(settings: FileSettings, columns: Column[]): Encoder | Promise<Encoder>;
  /** Yields the bytes of one whole file. Each piece is valid until the next is asked for. */
  file(settings: FileSettings, columns: Column[], payloads: AsyncIterable<Payload>): AsyncIterable<Uint8Array>;
}

const ANY_DAY = { minDay: -Infinity, maxDay: Infinity, holdsInfinity: true };

/** Gives the widest type of the same kind, since a text format can hold any value. */
export function unbounded(type: ColumnType): ColumnType {
  switch (type.kind) {
    case 'integer':
      return { kind: 'integer', min: -Infinity, max: Infinity };
    case 'decimal':
      return { kind: 'decimal', precision: 2 ** 29, scale: 2 ** 28, specials: 'all' };
    case 'float':
      return { kind: 'float', bits: type.bits, specials: true };
    case 'text':
    case 'json':
      return { kind: type.kind, holdsNul: true };
    case 'date':
      return { kind: 'date', ...ANY_DAY };
    case 'timestamp':
      return { kind: 'timestamp', fractionDigits: 9, zone: type.zone, keeps: type.keeps, ...ANY_DAY };
    case 'time':
      return { kind: 'time', fractionDigits: 9, minNanos: -Infinity, maxNanos: Infinity };
    default:
      return { kind: type.kind };
  }
}
