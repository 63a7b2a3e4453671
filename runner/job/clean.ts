import * as z from 'zod/mini';
import { connectionShape, dryRunField, runShape } from './common.js';
import { text } from './fields.js';

export const statusSchema = z.object({
  ...connectionShape('target'),
  targetSchema: text({ value: 'name', short: 'S', about: "the schema (default: the connection's)" }),
  workSchema: text({ value: 'name', about: 'the schema of its work tables and state, if that is another' }),
  ...runShape,
});

export const cleanSchema = z.extend(statusSchema, { dryRun: dryRunField('list the leftovers; drop nothing') });

export type StatusJob = z.output<typeof statusSchema>;
export type CleanJob = z.output<typeof cleanSchema>;
