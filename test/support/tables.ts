import type { Database } from './database.js';
import type { Cell, Engine, Kind } from './engines/engine.js';

export type PortableType = Kind | `${Kind}(${string})`;

/** A table that any engine can hold, column by column. An `id` key is added, and short columns end in NULLs. */
export type Table = Record<string, { type: PortableType; values: Cell[] }>;

/** Long enough that finding it in a message is no accident. */
export const FIRST_ID = 700_001;

const ROWS_PER_INSERT = 200;

const kindOf = (type: PortableType) => type.replace(/\(.*/, '') as Kind;
const rowCount = (table: Table) => Math.max(...Object.values(table).map(({ values }) => values.length));

export function declare(engine: Engine, type: PortableType): string {
  const kind = kindOf(type);
  return engine.types[kind].name + type.slice(kind.length);
}

export function literal(engine: Engine, type: PortableType, value: Cell): string {
  return value === null ? 'NULL' : (engine.types[kindOf(type)].write ?? engine.literal)(value);
}

/** Removes the ways in which servers print one value differently. */
function canonical(type: PortableType, text: Cell): Cell {
  if (text === null) return null;
  const kind = kindOf(type);
  if (kind === 'float32' || kind === 'float64') return String(Number(text));
  const hasFraction = ['decimal', 'time', 'timestamp', 'instant'].includes(kind) && text.includes('.');
  return hasFraction ? text.replace(/\.?0*$/, '') : text;
}

export async function createEmpty(database: Database, name: string, table: Table): Promise<void> {
  const { engine } = database;
  const columns = Object.entries(table).map(([column, { type }]) => `${column} ${declare(engine, type)} NULL`);
  await database.run(`CREATE TABLE ${name} (id INT PRIMARY KEY, ${columns.join(', ')})`);
}

export async function createFilled(database: Database, name: string, table: Table): Promise<void> {
  await createEmpty(database, name, table);
  const rows = Array.from({ length: rowCount(table) }, (_, row) => {
    const cells = Object.values(table).map(({ type, values }) => literal(database.engine, type, values[row] ?? null));
    return `(${FIRST_ID + row}, ${cells.join(', ')})`;
  });
  for (let start = 0; start < rows.length; start += ROWS_PER_INSERT) {
    await database.run(`INSERT INTO ${name} VALUES ${rows.slice(start, start + ROWS_PER_INSERT).join(', ')}`);
  }
}

/** What `stored` gives for a table that holds exactly these values. */
export function expected(table: Table): Record<string, Cell[]> {
  const rows = Array.from({ length: rowCount(table) }, (_, row) => row);
  const columns = Object.entries(table).map(([column, { type, values }]) => {
    return [column, rows.map((row) => canonical(type, values[row] ?? null))];
  });
  return { id: rows.map((row) => String(FIRST_ID + row)), ...Object.fromEntries(columns) };
}

/** Reads the columns of `table` from the named table, through the server's own SQL. */
export async function stored(database: Database, name: string, table: Table): Promise<Record<string, Cell[]>> {
  const columns = Object.entries(table);
  const reads = columns.map(([column, { type }]) => database.engine.types[kindOf(type)].read?.(column) ?? column);
  const rows = await database.rows(`SELECT id, ${reads.join(', ')} FROM ${name} ORDER BY id`);
  const values = columns.map(([column, { type }], index) => [
    column,
    rows.map((row) => canonical(type, row[index + 1])),
  ]);
  return { id: rows.map(([id]) => id), ...Object.fromEntries(values) };
}

/** Column by column: the source's type, the target's, and each value as it leaves and as it should arrive. */
export type Conversions = Record<string, { from: PortableType; to: PortableType; values: [Cell, Cell][] }>;

export function sidesOf(conversions: Conversions): { before: Table; after: Table } {
  const side = (end: 'from' | 'to', index: number): Table =>
    Object.fromEntries(
      Object.entries(conversions).map(([column, conversion]) => [
        column,
        { type: conversion[end], values: conversion.values.map((pair) => pair[index]) },
      ]),
    );
  return { before: side('from', 0), after: side('to', 1) };
}
