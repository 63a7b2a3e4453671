import type { Endpoint } from '../connection/endpoint.js';
import { resolveAmong } from '../connection/resolve.js';
import { Failure } from '../errors.js';
import { connectionFlags, type RunSettings, type Side } from '../job/common.js';
import { ENGINES } from './registry.js';

/** The URL's scheme, if it is that of a store without SQL, which only `replicate` writes to. */
export function storeScheme(url: string | undefined): string | undefined {
  return /^\s*((?:redis|elasticsearch|opensearch)[\w+-]*):\/\//i.exec(url ?? '')?.[1].toLowerCase();
}

/** Works out the endpoint of one side of a job, among the registered engines. */
export async function resolveEndpoint(
  job: RunSettings,
  side: Side,
  secrets: { add(secret: string | undefined): void },
): Promise<Endpoint> {
  const store = storeScheme(connectionFlags(job, side)['']);
  if (store) {
    const advice = 'To copy tables there once, run that with --until caught-up, and then rowferry replicate drop.';
    throw new Failure('USAGE', `${store}:// can only be the target of rowferry replicate. ${advice}`);
  }
  return resolveAmong(ENGINES, job, side, secrets);
}
