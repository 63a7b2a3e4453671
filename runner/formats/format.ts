import type { Encoder, Payload } from '../codec/payload.js';
import type { FileSettings } from '../job/export.js';
import type { Column, ColumnType } from '../types/column.js';
import type { LossKind } from '../types/loss.js';

/** Rows are encoded by the lanes, and put together into files by the main thread. */
export interface FileFormat {
  /** What the file keeps of a type, which each value is then held against. */
  design(type: ColumnType, allowed: LossKind[]): ColumnType;
  encoder(settings: FileSettings, columns: Column[]): Encoder | Promise<Encoder>;
  /** One whole file. As with payloads, each piece is valid until the next is asked for. */
  file(settings: FileSettings, columns: Column[], payloads: AsyncIterable<Payload>): AsyncIterable<Uint8Array>;
}

const ANY_DAY = { minDay: -Infinity, maxDay: Infinity, holdsInfinity: true };

/** The type of that kind which holds every value, as text does. */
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
