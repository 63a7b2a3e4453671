import { standardSizes } from '../../codec/index.js';
import type { Column, ColumnType } from '../../types/index.js';
import { shapeOf } from './shape.js';
import { clickhouseColumn, commentFor, type Limits } from './types.js';

const QUOTED = /'(?:[^'\\]|\\[^])*'|`(?:[^`\\]|\\[^])*`/g;
/** A word that is not the name of a tuple's item, or of an aggregate function. */
const FAMILY = /\b[A-Z]\w*(?=[(),\s]*(?:[(),]|$))/g;

/** The nearest type that the server has. Each value is still checked against it. */
function typeFor(type: ColumnType, families: Set<string>): string {
  switch (type.kind) {
    case 'boolean':
      return families.has('Bool') ? 'Bool' : 'UInt8';
    case 'integer': {
      const bits = [8, 16, 32].find((size) => type.min >= -(2 ** (size - 1)) && type.max < 2 ** (size - 1));
      return `Int${bits ?? 64}`;
    }
    case 'decimal': {
      const most = families.has('Decimal256') ? 76 : 38;
      if (type.unconstrained) return most === 76 ? 'Decimal(76, 30)' : 'Decimal(38, 10)';
      const { precision, scale } = standardSizes(type);
      return precision <= most ? `Decimal(${precision}, ${scale})` : 'String';
    }
    case 'float':
      return `Float${type.bits}`;
    case 'date':
      return families.has('Date32') ? 'Date32' : 'Date';
    case 'timestamp':
      // No ClickHouse type stores a value's UTC offset, so such a timestamp is kept as text.
      if (type.keeps) return 'String';
      return families.has('DateTime64') ? `DateTime64(${type.fractionDigits}, 'UTC')` : "DateTime('UTC')";
    case 'uuid':
      return 'UUID';
    default:
      return 'String';
  }
}

function nullable(type: string): string {
  if (shapeOf(type).nullable) return type;
  return type.startsWith('LowCardinality(') ? `LowCardinality(Nullable${type.slice(14)})` : `Nullable(${type})`;
}

export function designColumns(columns: Column[], families: Set<string>, limits: Limits): Column[] {
  const canStore = (native: string): boolean =>
    (native.replace(QUOTED, '').match(FAMILY) ?? []).every((family) => family !== 'Nothing' && families.has(family));
  return columns.map((column) => {
    const { name, type, engine, native } = column;
    const declared = engine === 'clickhouse' && canStore(native) ? native : typeFor(type, families);
    return clickhouseColumn(name, column.nullable ? nullable(declared) : declared, commentFor(type), limits);
  });
}
