import type { Target } from '../engines/api/index.js';
import { Failure, quoted } from '../errors.js';
import { hasTable } from '../sql/index.js';

/**
 * A subscriber halts for good when it is sent a row of a table that it lacks. So where a publication takes in every new
 * table, state tables are made by the user, on the subscribers first. `definitions` has each table's statement, by its
 * name.
 */
export async function refusePublishedState(
  { session, schema }: { session: Target; schema: string },
  definitions: Map<string, string>,
  otherWayOut: string,
): Promise<void> {
  const publication = (await session.logReaderOf?.(schema))?.subscribedPublication;
  if (publication === undefined) return;
  const missing: string[] = [];
  for (const [name, definition] of definitions)
    if (!(await hasTable(session, { schema, name }))) missing.push(definition.replace(/,\s+/g, ', '));
  if (missing.length === 0) return;
  throw new Failure(
    'AFFECTS_OTHER_TABLES',
    `This run keeps state in the target, where publication ${quoted(publication)} takes in every new table, and a subscriber that lacks a table halts on its first row. ` +
      `Either ${otherWayOut}, or run this on each subscriber and then on the target: ${missing.join('; ')}`,
    { side: 'target' },
  );
}
