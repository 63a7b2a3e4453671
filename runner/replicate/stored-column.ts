import * as z from 'zod/mini';

/* A column as a pipeline stores it. Release 0.1.0 wrote only some of the optional fields. */

const flag = z.optional(z.boolean());
const limit = z.optional(z.number());
const text = z.optional(z.string());

const byteText = { rawBytes: flag, holdsBytes: flag };
const calendar = {
  minDay: z.number(),
  maxDay: z.number(),
  holdsInfinity: flag,
  holdsImpossible: z.optional(z.enum(['zero', 'all'])),
};

const storedType = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('boolean') }),
  z.object({ kind: z.literal('integer'), min: z.number(), max: z.number(), orZero: flag }),
  z.object({
    kind: z.literal('decimal'),
    precision: z.number(),
    scale: z.number(),
    unconstrained: flag,
    unsigned: flag,
    units: z.optional(z.tuple([z.string(), z.string()])),
    specials: z.optional(z.enum(['nan', 'all'])),
  }),
  z.object({
    kind: z.literal('float'),
    bits: z.literal([32, 64]),
    specials: flag,
    unsignedZero: flag,
    unsigned: flag,
    scale: limit,
  }),
  z.object({
    kind: z.literal('text'),
    maxChars: limit,
    maxBytes: limit,
    padded: flag,
    holdsNul: flag,
    basicPlaneOnly: flag,
    labels: z.optional(z.array(z.string())),
    set: flag,
    unverified: flag,
    dumped: flag,
    legacyCollation: text,
    ...byteText,
  }),
  z.object({ kind: z.literal('binary'), maxBytes: limit, fixed: flag }),
  z.object({ kind: z.literal('bits'), maxBits: limit, fixed: flag }),
  z.object({ kind: z.literal('date'), ...calendar }),
  z.object({
    kind: z.literal('timestamp'),
    fractionDigits: z.number(),
    zone: z.enum(['none', 'utc', 'either']),
    ...calendar,
    tickNanos: limit,
    keeps: z.optional(z.enum(['offset', 'region'])),
    minSecond: limit,
    maxSecond: limit,
  }),
  z.object({ kind: z.literal('time'), fractionDigits: z.number(), minNanos: z.number(), maxNanos: z.number() }),
  z.object({ kind: z.literal('interval'), fractionDigits: limit }),
  z.object({ kind: z.literal('uuid') }),
  z.object({ kind: z.literal('json'), parsed: flag, holdsNul: flag, maxDepth: limit, unverified: flag, ...byteText }),
  z.object({ kind: z.literal('array'), ofFloat32: flag }),
  z.object({ kind: z.literal('geometry'), flatOnly: flag }),
]);

export const storedColumn = z.object({
  name: z.string(),
  nullable: z.boolean(),
  engine: z.string(),
  native: z.string(),
  definition: text,
  codec: z.string(),
  type: storedType,
  holds: z.optional(storedType),
  generated: flag,
  expression: text,
  feedsGenerated: flag,
  collation: text,
  hasDefault: flag,
  needsValue: flag,
  holdsBlank: flag,
  labelsInDoubt: flag,
  counter: text,
  readBack: z.optional(z.enum(['all', 'non-ascii', 'numbers'])),
  serverEncoded: flag,
});
