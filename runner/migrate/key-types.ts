import { groupsOf, type Link } from '../schemas/links.js';
import { idOf } from '../sql/names.js';
import type { ColumnType } from '../types/column.js';
import { alive, type Migration, type Table } from './migration.js';

/** One column of one table, by its name in the source. */
export interface Place {
  table: Table;
  column: string;
}

/** The columns that foreign keys join, in families. In each, one that is only referred to comes first. */
export function keyFamilies(migration: Migration): Place[][] {
  const tables = new Map(alive(migration).map((table) => [idOf(table.facts.name), table]));
  const places = new Map<string, Place>();
  const at = (table: Table, column: string): Place => {
    const id = `${table.label}\0${column}`;
    return places.get(id) ?? places.set(id, { table, column }).get(id)!;
  };
  const links = migration.source.keys.flatMap(({ table, columns, parent, parentColumns }) => {
    const [child, referred] = [tables.get(idOf(table)), tables.get(idOf(parent))];
    return child && referred
      ? columns.map((name, i): Link<Place> => [at(child, name), at(referred, parentColumns[i])])
      : [];
  });
  const children = new Set(links.map(([child]) => child));
  return groupsOf(
    [...places.values()].sort((a, b) => +children.has(a) - +children.has(b)),
    links,
  );
}

function wider(a: ColumnType, b: ColumnType): ColumnType {
  if (a.kind === 'integer' && b.kind === 'integer')
    return { kind: 'integer', min: Math.min(a.min, b.min), max: Math.max(a.max, b.max) };
  const [first, second] = [a, b].map((type): ColumnType =>
    type.kind === 'integer' ? { kind: 'decimal', precision: type.max.toFixed().length, scale: 0 } : type,
  );
  if (first.kind === 'decimal' && second.kind === 'decimal') {
    if (first.unconstrained || second.unconstrained) return first.unconstrained ? first : second;
    const scale = Math.max(first.scale, second.scale);
    return {
      kind: 'decimal',
      scale,
      precision: scale + Math.max(first.precision - first.scale, second.precision - second.scale),
    };
  }
  if (a.kind === 'text' && b.kind === 'text') {
    const maxChars = a.maxChars && b.maxChars && Math.max(a.maxChars, b.maxChars);
    return { kind: 'text', maxChars, padded: a.padded && b.padded };
  }
  if (a.kind === 'binary' && b.kind === 'binary')
    return { kind: 'binary', maxBytes: a.maxBytes && b.maxBytes && Math.max(a.maxBytes, b.maxBytes) };
  if (a.kind === 'timestamp' && b.kind === 'timestamp') return a.fractionDigits >= b.fractionDigits ? a : b;
  if (a.kind === 'float' && b.kind === 'float') return a.bits >= b.bits ? a : b;
  return a.kind === 'date' && b.kind === 'timestamp' ? b : a;
}

/** A type that holds the values of all. Undefined if they are the same. */
export function commonType(types: ColumnType[]): ColumnType | undefined {
  return new Set(types.map((type) => JSON.stringify(type))).size > 1 ? types.reduce(wider) : undefined;
}
