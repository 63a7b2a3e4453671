import * as z from 'zod/mini';
import { connectionShape, dryRunField, runShape } from './common.js';
import { text } from './fields.js';

export const statusSchema = z.object({
  ...connectionShape('target'),
  targetSchema: text({ value: 'name', short: 'S', about: "the schema to look in (default: the connection's)" }),
  workSchema: text({ value: 'name', about: 'the schema that holds the work tables and state, if that is another one' }),
  ...runShape,
});

export const cleanSchema = z.extend(statusSchema, {
  dryRun: dryRunField('list what would be dropped, and drop nothing'),
});

export type StatusJob = z.output<typeof statusSchema>;
export type CleanJob = z.output<typeof cleanSchema>;
