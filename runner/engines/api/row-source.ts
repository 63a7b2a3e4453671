import type { Batch } from '../../batch/index.js';
import type { Log } from '../../log/index.js';
import type { Column, Judge } from '../../types/index.js';
import type { Chunk } from './chunk.js';

/*
 * Every source is planned as columns and chunks, and is read one chunk at a time into batches. Lanes and threads need
 * only a `RowReader`. A SQL source is a reader whose requests are SELECT statements, and the runner plans those from
 * its catalog and its dialect. Any other source is a `RowSource`, which plans itself.
 */

/** Where a column's values are going, for a reader of text that has no types of its own. */
export interface Arrival {
  to: Column;
  judge: Judge;
}

/** A request says which rows to read. It must be plain data, since the reader may be on a worker thread. */
export interface RowReader<Request = unknown> {
  /** Fills the same batch again and again. It ends only once the source has confirmed that there are no more rows. */
  read(request: Request, columns: Column[], batch: Batch, arrivals?: Arrival[]): AsyncIterable<Batch>;
  /** It never fails. */
  close(): Promise<void>;
}

/** Finds the column that a name which the user typed stands for. */
export type FindColumn = (typed: string, columns: Column[]) => Column | undefined;

/** What a run wants from a row source. */
export interface RowsWanted {
  /** The user's condition on the rows, as it was typed. */
  where?: string;
  /** The names of the target's columns, if it exists and its columns are matched by name. */
  expected?: string[];
  /** The run may add columns that are not among the expected ones. */
  addsColumns?: boolean;
  /** The target has no types yet, so a source of untyped text has to find what each column `holds`. */
  infersTypes?: boolean;
  /** Turns the source's names into names that the target can take. */
  fitNames?: (names: string[]) => string[];
  /** Chooses the columns to read. */
  pick(columns: Column[], find: FindColumn): Column[];
}

export interface RowTable<Request = unknown> {
  /** Names the rows in messages. */
  label: string;
  /** The columns that were picked. */
  columns: Column[];
  /** The user's condition, as the source will apply it. */
  where?: string;
  /** The columns' names are headings that people wrote, so they are matched with the target's loosely. */
  hasHeadings: boolean;
  /** There is at least one chunk, and together they hold each row once. */
  chunks: (Chunk & { request: Request })[];
  /** The log shows this as the Distribute Method. With a single chunk, it is the reason for a single reader. */
  method: string;
  estimatedRows: number;
  /** This differs between two plans that read different rows, the user's condition aside. */
  identity: string;
  /** The files that will be read, which the run must not overwrite. */
  paths?: string[];
}

/**
 * One table of a source that has no SQL. Each lane opens a source of its own, and is sent the requests that the first
 * one planned. A request has to give the rows as they were when it was planned, or else fail.
 */
export interface RowSource<Request = unknown> extends RowReader<Request> {
  readonly version: string;
  readonly database: string;
  /** Names the source in messages, until it has been planned. */
  readonly label: string;
  /** The table's name, if the source suggests one. */
  readonly name: string | undefined;
  /** Fails if the source is missing or cannot be understood. */
  check(): Promise<void>;
  plan(wanted: RowsWanted, log: Log): Promise<RowTable<Request>>;
}
