import * as z from 'zod/mini';
import { connectionShape, runShape } from './common.js';
import { text, toggle } from './fields.js';

export const cleanSchema = z.object({
  ...connectionShape('target'),
  targetSchema: text({ value: 'name', short: 'S', about: "schema to clean (default: the connection's)" }),
  workSchema: text({ value: 'name', about: 'a work schema to clean as well' }),
  dryRun: toggle({ about: 'list the leftovers; drop nothing' }),
  ...runShape,
});

export type CleanJob = z.output<typeof cleanSchema>;
