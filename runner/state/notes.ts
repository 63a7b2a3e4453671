import type { TableName } from '../engines/api/catalog.js';
import type { StateTables } from './state-tables.js';

/* What a later process has to know of a kept run: its plan, and what was found in each chunk. Data only, never SQL. */

export const PLAN_NOTE = -1;
/** The run's receipt, written before its work table is first made ready to take the target's place. */
export const INSTALL_NOTE = -2;

const noteIs = ({ dialect }: StateTables, work: TableName, chunk: number): string =>
  `WHERE work_table = ${dialect.literal(work.name)} AND chunk = ${chunk}`;

export async function writeNote(tables: StateTables, work: TableName, chunk: number, note: unknown): Promise<void> {
  for (const [piece, text] of tables.piecesOf(note).entries())
    await tables.insert('notes', [work.name, chunk, piece, text]);
}

export async function readNote<Note>(tables: StateTables, work: TableName, chunk: number): Promise<Note> {
  const pieces = await tables.select('notes', 'note', `${noteIs(tables, work, chunk)} ORDER BY piece`);
  return JSON.parse(pieces.join('')) as Note;
}

export async function hasNote(tables: StateTables, work: TableName, chunk: number): Promise<boolean> {
  return (await tables.select('notes', 'piece', noteIs(tables, work, chunk))).length > 0;
}
