import * as z from 'zod/mini';
import { maybe, parseStored } from '../codec/index.js';
import type { TableName } from '../engines/api/index.js';
import { displayName } from '../sql/index.js';
import { markMoveSchema, storageSchema } from './mark-schema.js';
import { type Receipt, receiptSchema } from './receipts.js';
import type { StateTables } from './state-tables.js';

/*
 * What a later process has to know of a resumable or sharded run: its plan, and what was found in each chunk. Notes
 * hold only data and never SQL, so that whoever can write to them cannot make a run execute statements.
 */

/** A note is stored under a chunk's number, and those about the whole run under negative numbers. */
export interface NoteKind<Note> {
  readonly chunk: number;
  readonly schema: z.ZodMiniType<Note>;
}

const planNoteSchema = z.object({
  ranges: z.object({ bounds: z.array(z.string()), ascending: z.boolean() }),
  shards: z.number(),
  marks: maybe(markMoveSchema),
  /** The source's server and stored table. A plan of release 0.1.0 has neither. */
  server: maybe(z.string()),
  storage: maybe(storageSchema),
  /** A digest of the shadow table that the work table was made as. */
  twin: maybe(z.string()),
  numbered: maybe(z.boolean()),
});

/** What only the run's first process can decide. */
export type PlanNote = z.output<typeof planNoteSchema>;
export const PLAN_NOTE: NoteKind<PlanNote> = { chunk: -1, schema: planNoteSchema };

/** The run's receipt, which is written before its work table is first made ready to take the target's place. */
export const INSTALL_NOTE: NoteKind<Receipt> = { chunk: -2, schema: receiptSchema };

/** A record schema would drop a column that is named `__proto__`. */
const rowSchema = z.custom<Record<string, string | null>>(
  (row) =>
    typeof row === 'object' &&
    row !== null &&
    Object.values(row).every((value) => value === null || typeof value === 'string'),
);

const chunkNoteSchema = z.object({
  rows: z.number(),
  allowed: z.array(z.object({ kind: z.string(), column: z.string(), count: z.number() })),
  /** Present if the rows were hashed. */
  sums: maybe(z.tuple([z.number(), z.number()])),
  /** The snapshot guarantee of each set of readers that took part, by a random name. */
  moments: z.record(z.string(), z.enum(['none', 'several', 'per-reader', 'shared', 'single'])),
  rejects: z.array(z.object({ reason: z.string(), row: rowSchema })),
});

export type ChunkNote = z.output<typeof chunkNoteSchema>;
export const noteOnChunk = (chunk: number): NoteKind<ChunkNote> => ({ chunk, schema: chunkNoteSchema });

const noteIs = ({ dialect }: StateTables, work: TableName, chunk: number): string =>
  `WHERE work_table = ${dialect.literal(work.name)} AND chunk = ${chunk}`;

export async function writeNote<Note>(
  tables: StateTables,
  work: TableName,
  { chunk }: NoteKind<Note>,
  note: Note,
): Promise<void> {
  for (const [piece, text] of tables.piecesOf(note).entries())
    await tables.insert('notes', [work.name, chunk, piece, text]);
}

export async function readNote<Note>(
  tables: StateTables,
  work: TableName,
  { chunk, schema }: NoteKind<Note>,
): Promise<Note> {
  const pieces = await tables.select('notes', 'note', `${noteIs(tables, work, chunk)} ORDER BY piece`);
  const what = `The unfinished run's note in ${displayName(tables.nameOf('notes'))}`;
  return parseStored(
    schema,
    pieces.join(''),
    what,
    'Drop the run with rowferry clean and its --runid, and start it again.',
  );
}

export async function hasNote(tables: StateTables, work: TableName, { chunk }: NoteKind<unknown>): Promise<boolean> {
  return (await tables.select('notes', 'piece', noteIs(tables, work, chunk))).length > 0;
}
