import type { Endpoint } from '../connection/index.js';
import { digest, shortDigest } from '../digest/index.js';
import type { Source } from '../engines/api/index.js';
import { Failure, unlessRefused } from '../errors.js';
import type { Connected, Endpoints } from '../runtime/index.js';
import { askIn } from '../sql/index.js';
import { areDifferent } from '../state/index.js';
import type { RunSettings, StoredMigration } from './tracking-format.js';
/* A run may be resumed only between the databases that it started with. */

export type RunIdentity = Omit<RunSettings, 'flags'>;

/** The host may change between two attempts, so a database is known only by its engine and its name. */
const databaseKey = ({ engine, database, location }: Endpoint): string =>
  digest(engine, database ?? location?.split('/').at(-1));

/** Gives a digest of the server's own identity, which is the same under any host name. */
async function serverKey({ dialect, session, endpoint }: Connected<Source>): Promise<string | undefined> {
  const identity = await unlessRefused(dialect.origins.server(askIn(session), endpoint));
  return identity ? shortDigest(identity) : undefined;
}

export async function identifyRun(source: Connected<Source>, endpoints: Endpoints): Promise<RunIdentity> {
  return {
    source: databaseKey(endpoints.source),
    target: databaseKey(endpoints.target),
    sourceServer: await serverKey(source),
  };
}

export function requireSameDatabases(stored: StoredMigration, identity: RunIdentity): void {
  const side = (['source', 'target'] as const).find((side) => stored[side] !== identity[side]);
  if (side)
    throw new Failure(
      'CONFLICTING_SETTINGS',
      `That run had another ${side} database. Give the same one, or start a new run.`,
      { side },
    );
  if (
    areDifferent(stored.sourceServer, identity.sourceServer) &&
    stored.tables.some(({ done }) => done.has('transfer'))
  )
    throw new Failure(
      'CONFLICTING_SETTINGS',
      'That run loaded tables from another source server. Give the same one, or start a new run.',
      { side: 'source' },
    );
}
