import type { ByteSink } from '../../../batch/index.js';
import { Cursor, MalformedReply } from './cursor.js';
import {
  declaration,
  Framing,
  hasScale,
  isText,
  parseDeclaration,
  putNumber,
  SQL_TYPES,
  typeInfo,
  type TypeInfo,
  typeNamed,
} from './type-info.js';

/* A `sql_variant` starts with its type, which is part of the value. Batches hold it as JSON that gives both. */

const LONGEST_VALUE = 8000;

function canBeHeld({ framing, size }: TypeInfo): boolean {
  return framing === Framing.Byte || (framing === Framing.Short && size <= LONGEST_VALUE);
}

export function openVariant(variant: Buffer): { type: TypeInfo; valueAt: number } {
  const cursor = new Cursor(variant);
  const name = typeNamed(cursor.number(1));
  const valueAt = 2 + cursor.number(1);
  const known = SQL_TYPES[name];
  const type = typeInfo(name, {
    precision: known.layout === 'decimal' ? cursor.number(1) : 0,
    scale: known.layout === 'decimal' || hasScale(known) ? cursor.number(1) : 0,
    collation: isText(known) ? cursor.take(5).toString('hex') : undefined,
    size: known.framing === Framing.Short ? cursor.number(2) : undefined,
  });
  if (cursor.at !== valueAt || known.framing > Framing.Short) throw new MalformedReply('a sql_variant');
  return { type, valueAt };
}

export function writeVariantHead(sink: ByteSink, type: TypeInfo): void {
  sink.byte(type.fixedCode ?? type.code);
  sink.byte(0);
  const start = sink.length;
  if (type.layout === 'decimal') sink.byte(type.precision);
  if (type.layout === 'decimal' || hasScale(type)) sink.byte(type.scale);
  if (isText(type)) sink.append(Buffer.from(type.collation, 'hex'));
  if (type.framing === Framing.Short) putNumber(sink, type.size, 2);
  sink.bytes[start - 1] = sink.length - start;
}

export function variantText(type: TypeInfo, value: string): string {
  return JSON.stringify({ type: declaration(type), ...(isText(type) && { collation: type.collation }), value });
}

/** Returns undefined unless the JSON has the form that `variantText` writes. */
export function parseVariantText(json: string): { type: TypeInfo; value: string } | undefined {
  const { type: declared, collation, value, ...rest } = Object(JSON.parse(json)) as Record<string, unknown>;
  if (typeof declared !== 'string' || typeof value !== 'string' || Object.keys(rest).length > 0) return undefined;
  const isCollation = typeof collation === 'string' && /^[0-9a-f]{10}$/.test(collation);
  try {
    const type = parseDeclaration(declared, isCollation ? collation : undefined);
    if (!type || !canBeHeld(type) || declaration(type) !== declared) return undefined;
    return (isText(type) ? isCollation : collation === undefined) ? { type, value } : undefined;
  } catch (error) {
    if (error instanceof MalformedReply) return undefined;
    throw error;
  }
}
