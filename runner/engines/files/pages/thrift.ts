import { type Cursor, expectUsual } from './cursor.js';

/* Reads Thrift's compact protocol, as far as Parquet's page headers and footer need it. */

const enum Type {
  True = 1,
  False = 2,
  Byte = 3,
  Int64 = 6,
  Double = 7,
  Binary = 8,
  List = 9,
  Struct = 12,
}

const DEEPEST = 16;

/** No text is needed, so only its length is kept. */
type Value = number | Struct | Value[];

/** A struct's fields under their ids. A boolean is 0 or 1. */
export class Struct {
  readonly #fields: (Value | undefined)[] = [];

  constructor(input: Cursor, depth = 0) {
    for (let id = 0, head = input.byte(); head !== 0; head = input.byte()) {
      const type: Type = head & 15;
      id = head >> 4 === 0 ? readInteger(input) : id + (head >> 4);
      this.#fields[id] = type <= Type.False ? Number(type === Type.True) : readValue(input, type, depth);
    }
  }

  has(id: number): boolean {
    return this.#fields[id] !== undefined;
  }

  /** Without `absent`, the field is required. */
  number(id: number, absent?: number): number {
    const value = this.#fields[id] ?? absent;
    expectUsual(Number.isSafeInteger(value));
    return value as number;
  }

  struct(id: number): Struct {
    const value = this.#fields[id];
    expectUsual(value instanceof Struct);
    return value;
  }

  structs(id: number): Struct[] {
    const value = this.#fields[id];
    expectUsual(Array.isArray(value) && value.every((item) => item instanceof Struct));
    return value;
  }
}

function readInteger(input: Cursor): number {
  const zigzag = input.varint();
  return zigzag % 2 === 0 ? zigzag / 2 : -(zigzag + 1) / 2;
}

function readValue(input: Cursor, type: Type, depth: number): Value {
  expectUsual(depth < DEEPEST);
  if (type <= Type.Byte) return input.byte();
  if (type <= Type.Int64) return readInteger(input);
  if (type === Type.Struct) return new Struct(input, depth + 1);
  if (type === Type.Double) return input.bytes.readDoubleLE(input.take(8));
  if (type === Type.Binary) return input.part(input.varint()).rest().length;
  expectUsual(type === Type.List);
  const head = input.byte();
  const items: Value[] = [];
  for (let left = head >> 4 === 15 ? input.varint() : head >> 4; left > 0; left--)
    items.push(readValue(input, head & 15, depth + 1));
  return items;
}
