import * as z from 'zod/mini';
import { Failure } from '../errors.js';

/*
 * Users keep state across releases, so each stored form has a schema of its own, apart from the types that the runner
 * works with. A change to a schema needs a new format number, and the older formats must still be read.
 */

/** `what` names the state for the user, and `wayOut` is a sentence that says how to do without it. */
export function checkStored<T>(schema: z.ZodMiniType<T>, value: unknown, what: string, wayOut: string): T {
  const result = z.safeParse(schema, value);
  if (result.success) return result.data;
  const place = result.error.issues[0].path.join('.');
  const fault = place ? `its field ${place} is missing or wrong` : 'it is not in the form that rowferry writes';
  throw new Failure('STATE_UNREADABLE', `${what} is damaged, as ${fault}. ${wayOut}`, { side: 'target' });
}

/** Does the same as `checkStored` for state that is stored as JSON. */
export function parseStored<T>(schema: z.ZodMiniType<T>, json: string, what: string, wayOut: string): T {
  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch {
    throw new Failure('STATE_UNREADABLE', `${what} is damaged, as it is not valid JSON. ${wayOut}`, { side: 'target' });
  }
  return checkStored(schema, value, what, wayOut);
}

/** A field that may be absent. JSON's null means the same. */
export function maybe<T>(schema: z.ZodMiniType<T>): z.ZodMiniOptional<z.ZodMiniType<T | undefined>> {
  return z.optional(
    z.pipe(
      z.nullable(schema),
      z.transform((value) => value ?? undefined),
    ),
  );
}
