import type { Endpoint } from '../../connection/index.js';
import { Failure, quoted } from '../../errors.js';

/** A SQL Server session cannot change its default schema, so an address may only name the user's own default schema. */
export function otherSchemaAsked({ side, searchPath }: Endpoint, actual: string | null): Failure | undefined {
  const schema = actual ?? 'dbo';
  if (searchPath === undefined || searchPath.toLowerCase() === schema.toLowerCase()) return undefined;
  return new Failure(
    'CONFIGURATION',
    `The ${side}'s address asks for a schema other than the user's default one, ${quoted(schema)}, which a session of SQL Server cannot change. Remove that parameter, and name the schema with --${side}schema.`,
    { side },
  );
}
