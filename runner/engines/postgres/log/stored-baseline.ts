import * as z from 'zod/mini';
import { parseStored } from '../../../codec/index.js';
import { displayName } from '../../../sql/index.js';
import type { Captured } from '../../api/index.js';
import type { Baseline } from './baselines.js';

/* The optional fields are missing from what earlier releases stored. Fields that are not listed are kept as they are. */

const storedColumn = z.looseObject({
  name: z.string(),
  number: z.number(),
  type: z.number(),
  typmod: z.number(),
  version: z.string(),
  generated: z.boolean(),
  innerVersion: z.optional(z.nullable(z.string())),
  inner: z.nullable(z.string()),
});

const storedPart = z.looseObject({
  link: z.string(),
  file: z.number(),
  toast: z.optional(z.number()),
  space: z.optional(z.number()),
  used: z.boolean(),
  since: z.optional(z.number()),
});

const storedBaseline = z.looseObject({
  oid: z.number(),
  published: z.nullable(z.string()),
  horizon: z.optional(z.string()),
  key: z.array(z.string()),
  columns: z.array(storedColumn),
  parts: z.record(z.string(), storedPart),
  commit: z.optional(z.object({ lsn: z.number(), committedMs: z.number() })),
});

export function parseBaseline({ name, mark }: Captured): Baseline {
  const what = `What the target stores about the source's table ${displayName(name)}`;
  return parseStored(storedBaseline, mark, what, 'Run rowferry replicate drop, and start again.');
}
