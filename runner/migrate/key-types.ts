import { groupsOf, type Link } from '../schemas/index.js';
import { idOf } from '../sql/index.js';
import type { ColumnType } from '../types/index.js';
import { needsDesign } from './design.js';
import { activeTables, type Migration } from './migration.js';
import type { Table } from './table.js';

/* A foreign key needs the same type at both its ends, so the columns that keys join are given one type. */

/** One column of one table, by its name in the source. */
export interface TableColumn {
  table: Table;
  column: string;
}

/** Groups the columns that foreign keys join. A column that is only referred to comes first in its group. */
export function joinedColumns(migration: Migration): TableColumn[][] {
  const tables = new Map(activeTables(migration).map((table) => [idOf(table.facts.name), table]));
  const known = new Map<string, TableColumn>();
  const columnOf = (table: Table, column: string): TableColumn => {
    const id = `${table.label}\0${column}`;
    const entry = known.get(id) ?? { table, column };
    known.set(id, entry);
    return entry;
  };
  const links = migration.source.keys.flatMap(({ table, columns, parent, parentColumns }) => {
    const [child, referenced] = [tables.get(idOf(table)), tables.get(idOf(parent))];
    return child && referenced
      ? columns.map((name, i): Link<TableColumn> => [columnOf(child, name), columnOf(referenced, parentColumns[i])])
      : [];
  });
  const children = new Set(links.map(([child]) => child));
  return groupsOf(
    [...known.values()].sort((a, b) => +children.has(a) - +children.has(b)),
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

/** Before a group's new columns are designed, gives them one neutral type that holds the values of all. */
export function widenToCommonType(migration: Migration, group: TableColumn[]): void {
  const columns = group.flatMap(
    ({ table, column }) => (needsDesign(migration, table) && table.columns.get(column)) || [],
  );
  const types = columns.map(({ type }) => type);
  if (new Set(types.map((type) => JSON.stringify(type))).size < 2) return;
  const type = types.reduce(wider);
  // A column that names no engine is designed from its neutral type, and not from its type in the source.
  for (const column of columns) Object.assign(column, { type, engine: '', definition: undefined });
}

/**
 * After a group's new columns are designed, gives them all the type of one model. That is the referenced column if its
 * table already exists, or else a column whose type the user has chosen, or else the referenced column.
 */
export function alignTypes(migration: Migration, group: TableColumn[]): void {
  const members = group.flatMap(({ table, column }) => {
    const to = table.columns.get(column);
    return to && !table.failure ? { table, column, to, isNew: needsDesign(migration, table) } : [];
  });
  const [first] = members;
  if (!first) return;
  const model = first.isNew ? (members.find(({ to }) => to.definition === 'chosen') ?? first) : first;
  for (const { table, column, to, isNew } of members) {
    const { name, nullable, counter, definition } = to;
    if (isNew && definition !== 'chosen') table.columns.set(column, { ...model.to, name, nullable, counter });
  }
}
