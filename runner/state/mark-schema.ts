import * as z from 'zod/mini';
import { maybe } from '../codec/index.js';

/* The stored form of a watermark. */

const text = maybe(z.string());

/** The server's ids for a stored table. */
export const storageSchema = z.object({ table: text, file: text, partition: text });

/** A watermark that only one row had, and the hash of that row. */
const sampleSchema = z.tuple([z.string(), z.string()]);
export type Sample = z.output<typeof sampleSchema>;

/** What shows whether the source is still the one that the mark was taken from. */
const sourceEvidenceSchema = z.object({
  server: z.string(),
  storage: maybe(storageSchema),
  /** A digest of the columns that the samples' hashes cover. */
  columns: text,
  old: maybe(z.array(sampleSchema)),
  newest: maybe(sampleSchema),
});
export type SourceEvidence = z.output<typeof sourceEvidenceSchema>;

/** What shows whether the target still holds the rows behind the mark. */
const targetEvidenceSchema = z.object({
  /** The server's id for the table. */
  table: text,
  /** The newest row's key and watermark, with a digest of those columns. */
  newest: maybe(z.object({ columns: z.string(), values: z.array(z.string()) })),
});
export type TargetEvidence = z.output<typeof targetEvidenceSchema>;

/** A value that becomes the mark once a run finds that these transactions, known by their digests, have ended. */
const pendingMarkSchema = z.object({ high: z.string(), open: z.array(z.string()) });
export type PendingMark = z.output<typeof pendingMarkSchema>;

const besideValue = {
  pending: maybe(pendingMarkSchema),
  /** The mark from before the source started its numbers again, until the new numbers have passed it. */
  restartedAt: text,
  source: maybe(sourceEvidenceSchema),
  target: maybe(targetEvidenceSchema),
};

/**
 * What the column `mark` holds in format 2. The value is absent while open transactions hold a job's first mark back.
 */
export const markStateSchema = z.object({ value: text, ...besideValue });
export type MarkState = z.output<typeof markStateSchema>;

/** What a run has decided about its mark. A resumable or sharded run stores it in its plan. */
export const markMoveSchema = z.object({
  /** The mark that this run reads from, and the one that it leaves. */
  from: text,
  next: text,
  /** What is stored beside the next mark. */
  state: maybe(z.object(besideValue)),
  /** Present if the source may have started its numbers again: the target's columns in which that would show. */
  restartShowsIn: maybe(z.array(z.string())),
});
export type MarkMove = z.output<typeof markMoveSchema>;
