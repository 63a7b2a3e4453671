import { NANOS_PER_DAY, toDays } from '../../batch/index.js';
import { type Column, type ColumnType, type DecimalType, integerOfBits } from '../../types/index.js';

/** What the catalog says of a type, with domains resolved. */
export interface TypeFacts {
  name: string;
  /** False for a type that an extension or a user has defined. */
  builtIn: boolean;
  typmod: number;
  /** For an array, the name of its element's type. */
  element?: string;
  labels?: string[];
  isLargeObject: boolean;
  moneyScale: number;
}

/**
 * `codec` names the binary encoding. `printed` and the `array` codecs travel as the type's text form, and so make a
 * load use text COPY.
 */
type Mapping = Pick<Column, 'type' | 'codec' | 'readBack'>;

const FIRST_DAY = toDays(-4713, 11, 24);
const NUMBER_ELEMENTS = ['int2', 'int4', 'int8', 'float4', 'float8', 'numeric'];
const INTERVAL_SECONDS = 1 << (16 + 12);

const UNCONSTRAINED: DecimalType = {
  kind: 'decimal',
  precision: 131_072 + 16_383,
  scale: 16_383,
  unconstrained: true,
  specials: 'all',
};

function numeric(typmod: number): DecimalType {
  if (typmod < 0) return UNCONSTRAINED;
  // The scale is a signed number of eleven bits.
  return { kind: 'decimal', precision: (typmod - 4) >> 16, scale: ((typmod - 4) << 21) >> 21, specials: 'nan' };
}

function builtIn({ name, typmod, moneyScale }: TypeFacts): Mapping | undefined {
  const maxChars = typmod < 0 ? undefined : typmod - 4;
  const fractionDigits = typmod < 0 ? 6 : typmod;
  const as = (codec: string, type: ColumnType): Mapping => ({ codec, type });
  switch (name) {
    case 'bool':
      return as('bool', { kind: 'boolean' });
    case 'int2':
    case 'int4':
    case 'int8':
      return as(name, integerOfBits(Number(name[3]) * 8));
    case 'oid':
      return as('oid', integerOfBits(32, true));
    case 'float4':
    case 'float8':
      return as(name, { kind: 'float', bits: name === 'float4' ? 32 : 64, specials: true });
    case 'numeric':
      return as('numeric', numeric(typmod));
    case 'money':
      return as('money', {
        kind: 'decimal',
        precision: 19,
        scale: moneyScale,
        units: [String(-(2n ** 63n)), String(2n ** 63n - 1n)],
      });
    case 'text':
    case 'varchar':
      return as('bytes', { kind: 'text', maxChars });
    case 'bpchar':
      return as('padded', { kind: 'text', maxChars, padded: true });
    case 'name':
      return as('bytes', { kind: 'text', maxBytes: 63 });
    case 'bytea':
      return as('bytes', { kind: 'binary' });
    case 'bit':
    case 'varbit':
      return as('bits', {
        kind: 'bits',
        maxBits: typmod < 0 ? undefined : typmod,
        fixed: name === 'bit' && typmod > 0,
      });
    case 'date':
      return as('date', { kind: 'date', minDay: FIRST_DAY, maxDay: toDays(5_874_897, 12, 31), holdsInfinity: true });
    case 'timestamp':
    case 'timestamptz':
      return as('timestamp', {
        kind: 'timestamp',
        fractionDigits,
        zone: name === 'timestamp' ? 'none' : 'utc',
        minDay: FIRST_DAY,
        maxDay: toDays(294_276, 12, 31),
        holdsInfinity: true,
      });
    case 'time':
      return as('time', { kind: 'time', fractionDigits, minNanos: 0, maxNanos: NANOS_PER_DAY });
    case 'interval': {
      const digits = typmod & INTERVAL_SECONDS ? Math.min(typmod & 0xffff, 6) : undefined;
      return { ...as('printed', { kind: 'interval', fractionDigits: digits }), readBack: 'all' };
    }
    case 'uuid':
      return as('uuid', { kind: 'uuid' });
    case 'json':
      return as('bytes', { kind: 'json', holdsNul: true });
    case 'jsonb':
      return as('jsonb', { kind: 'json', parsed: true });
  }
}

export function neutralType(facts: TypeFacts): Mapping {
  const { name, element, labels } = facts;
  if (facts.isLargeObject) return { codec: 'largeobject', type: { kind: 'binary' } };
  if (labels) return { codec: 'bytes', type: { kind: 'text', labels } };
  if (element !== undefined) {
    const codec = element === 'bool' ? 'array-boolean' : NUMBER_ELEMENTS.includes(element) ? 'array-number' : 'array';
    return { codec, type: { kind: 'array', ofFloat32: element === 'float4' }, readBack: 'all' };
  }
  if (name === 'vector' || name === 'halfvec') {
    return { codec: 'array-json', type: { kind: 'array', ofFloat32: true }, readBack: 'all' };
  }
  if (name === 'geometry' || name === 'geography')
    return { codec: 'bytes', type: { kind: 'geometry' }, readBack: 'all' };
  if (name === 'citext') return { codec: 'bytes', type: { kind: 'text' } };
  return (facts.builtIn ? builtIn(facts) : undefined) ?? { codec: 'printed', type: { kind: 'text' }, readBack: 'all' };
}

export function travelsAsText({ codec }: Column): boolean {
  return codec === 'printed' || codec.startsWith('array');
}

/** Lists the types that hold every value of a neutral type, best first. The last one is always built in. */
export function nativeTypes(type: ColumnType): string[] {
  switch (type.kind) {
    case 'integer':
      return [type.max < 2 ** 15 ? 'smallint' : type.max < 2 ** 31 ? 'integer' : 'bigint'];
    case 'decimal':
      return [type.unconstrained ? 'numeric' : `numeric(${type.precision},${type.scale})`, 'numeric'];
    case 'float':
      return [type.bits === 32 ? 'real' : 'double precision'];
    case 'text':
      return [
        type.maxChars && type.maxChars <= 10_485_760 ? `${type.padded ? 'char' : 'varchar'}(${type.maxChars})` : 'text',
      ];
    case 'binary':
      return ['bytea'];
    case 'bits':
      return [type.maxBits ? `${type.fixed ? 'bit' : 'varbit'}(${type.maxBits})` : 'varbit'];
    case 'timestamp':
      return [`${type.zone === 'utc' ? 'timestamptz' : 'timestamp'}(${Math.min(type.fractionDigits, 6)})`];
    case 'time':
      return [`${type.minNanos < 0 ? 'interval' : 'time'}(${Math.min(type.fractionDigits, 6)})`];
    case 'json':
      return [type.parsed ? 'jsonb' : 'json'];
    case 'array':
      return [type.ofFloat32 ? 'real[]' : 'json'];
    case 'geometry':
      return ['geometry', 'bytea'];
    default:
      return [type.kind];
  }
}

/** These built-in types, and arrays of them, have a binary form that is the same on every server. */
export const PORTABLE_BINARY =
  /^(smallint|integer|bigint|real|double precision|numeric|boolean|text|character|bytea|date|time|interval|uuid|jsonb?|inet|cidr|macaddr8?|bit|(int4|int8|num|ts|tstz|date)range)( varying|stamp)?(\([\d,]+\))?( with(out)? time zone)?(\[\])?$/;

export const isBuiltIn = (native: string): boolean =>
  PORTABLE_BINARY.test(native) || /^(varchar|char|varbit|timestamptz)(\(\d+\))?$/.test(native);
