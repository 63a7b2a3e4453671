import { type Endpoint, resolveAmong } from '../connection/index.js';
import { Failure } from '../errors.js';
import { connectionFlags, type RunSettings, type Side } from '../job/index.js';
import type { RowSinkEntry } from './api/index.js';
import { ENGINES, ROW_SINKS } from './registry.js';

interface Secrets {
  add(secret: string | undefined): void;
}

const owns = ({ spellings }: RowSinkEntry, scheme: string): boolean =>
  spellings.some((spelling) => scheme.startsWith(spelling));

/** Gives the URL's scheme if it belongs to a store, which is an engine without SQL that only `replicate` writes to. */
export function storeScheme(url: string | undefined): string | undefined {
  const scheme = /^\s*([\w+-]+):\/\//.exec(url ?? '')?.[1].toLowerCase();
  return scheme && ROW_SINKS.some((entry) => owns(entry, scheme)) ? scheme : undefined;
}

/** Works out the endpoint of one side of a job, among the registered engines. */
export async function resolveEndpoint(job: RunSettings, side: Side, secrets: Secrets): Promise<Endpoint> {
  const store = storeScheme(connectionFlags(job, side)['']);
  if (store) {
    const advice = 'To copy tables there once, run that with --until caught-up, and then rowferry replicate drop.';
    throw new Failure('USAGE', `${store}:// can only be the target of rowferry replicate. ${advice}`, { side });
  }
  return resolveAmong(ENGINES, job, side, secrets);
}

/** Works out the target of a pipeline whose URL has a `storeScheme`. */
export async function resolveRowSink(
  job: RunSettings,
  scheme: string,
  secrets: Secrets,
): Promise<{ entry: RowSinkEntry; endpoint: Endpoint }> {
  const isKnown = ROW_SINKS.some(({ spellings }) => spellings.includes(scheme));
  const why = !isKnown && ROW_SINKS.find((entry) => owns(entry, scheme))?.whyUnsupported?.(scheme);
  if (why) throw new Failure('USAGE', why, { side: 'target' });
  const endpoint = await resolveAmong(ROW_SINKS, job, 'target', secrets);
  // HTTP's basic authentication encodes the user and the password together.
  if (endpoint.user && endpoint.password) secrets.add(`${endpoint.user}:${endpoint.password}`);
  const [entry] = ROW_SINKS.filter(({ name }) => name === endpoint.engine);
  return { entry, endpoint };
}
