import { unescaped } from './escapes.js';

/** A type as RowBinary lays it out, without wrappers such as LowCardinality that affect only its storage. */
export type Shape = { nullable?: true } & (
  | Scalar
  | { form: 'array'; item: Shape }
  | { form: 'map'; key: Shape; value: Shape }
  | { form: 'tuple'; items: Shape[]; names?: string[] }
);

export interface Scalar {
  form: 'scalar';
  name: string;
  args: string[];
}

const PIECE = /'(?:[^'\\]|\\[^])*'|`(?:[^`\\]|\\[^])*`|[(),]|[^'`(),]+/g;
const NAMED_ITEM = /^(?:`((?:[^`\\]|\\[^])*)`|(\w+))\s+(\w[^]*)$/;

const ALIASES = new Map([
  ['Point', 'Tuple(Float64, Float64)'],
  ['Ring', 'Array(Point)'],
  ['LineString', 'Array(Point)'],
  ['MultiLineString', 'Array(LineString)'],
  ['Polygon', 'Array(Ring)'],
  ['MultiPolygon', 'Array(Polygon)'],
]);

function splitArguments(list: string): string[] {
  const args = [''];
  let depth = 0;
  for (const [piece] of list.matchAll(PIECE)) {
    depth += piece === '(' ? 1 : piece === ')' ? -1 : 0;
    if (piece === ',' && depth === 0) args.push('');
    else args[args.length - 1] += piece;
  }
  return args.map((arg) => arg.trim()).filter(Boolean);
}

function tupleOf(args: string[]): Shape {
  const named = args.map((arg) => NAMED_ITEM.exec(arg));
  if (!named.every((item) => item !== null)) return { form: 'tuple', items: args.map(shapeOf) };
  const names = named.map(([, quoted, bare]) => bare ?? unescaped(quoted));
  return { form: 'tuple', items: named.map((item) => shapeOf(item[3])), names };
}

export function shapeOf(type: string): Shape {
  const [, name = type, list = ''] = /^(\w+)(?:\(([^]*)\))?$/.exec(ALIASES.get(type) ?? type) ?? [];
  const args = splitArguments(list);
  if (name === 'Nullable') return { ...shapeOf(args[0]), nullable: true };
  if (name === 'LowCardinality' || name === 'SimpleAggregateFunction') return shapeOf(args.at(-1)!);
  if (name === 'Array') return { form: 'array', item: shapeOf(args[0]) };
  if (name === 'Nested') return { form: 'array', item: tupleOf(args) };
  if (name === 'Map') return { form: 'map', key: shapeOf(args[0]), value: shapeOf(args[1]) };
  return name === 'Tuple' && args.length > 0 ? tupleOf(args) : { form: 'scalar', name, args };
}

const WIDTHS: Record<string, number> = {
  Bool: 1,
  Date: 2,
  Date32: 4,
  DateTime: 4,
  DateTime64: 8,
  UUID: 16,
  IPv4: 4,
  IPv6: 16,
};

/**
 * Returns the bytes that each value takes. That is 0 for a String, which carries its length, and undefined for an
 * unsupported type.
 */
export function widthOf({ name, args }: Scalar): number | undefined {
  const bits = /^(?:U?Int|Float|Enum)(\d+)$/.exec(name)?.[1];
  if (bits) return Number(bits) / 8;
  // Nothing is the type of NULL and of the items of [], so it has no values.
  if (name === 'String' || name === 'Nothing') return 0;
  if (name === 'FixedString') return Number(args[0]);
  if (name !== 'Decimal') return WIDTHS[name];
  const precision = Number(args[0]);
  return precision <= 9 ? 4 : precision <= 18 ? 8 : precision <= 38 ? 16 : 32;
}

/** The name of the first part of a type that we cannot carry. */
export function unsupportedIn(shape: Shape): string | undefined {
  switch (shape.form) {
    case 'scalar':
      return widthOf(shape) === undefined ? shape.name : undefined;
    case 'array':
      return unsupportedIn(shape.item);
    case 'tuple':
      return shape.items.map(unsupportedIn).find(Boolean);
    case 'map':
      if (shape.key.form !== 'scalar') return 'Map with composite keys';
      return unsupportedIn(shape.key) ?? unsupportedIn(shape.value);
  }
}

/** An Enum's labels, each with its number. */
export function labelsOf({ args }: Scalar): [string, number][] {
  return args.map((arg) => {
    const [, label, number] = /^'([^]*)' = (-?\d+)$/.exec(arg)!;
    return [unescaped(label), Number(number)];
  });
}
