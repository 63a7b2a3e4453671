import { resolveEndpoint } from '../../../runner/engines/resolve-endpoint.js';
import type { RunSettings } from '../../../runner/job/common.js';
import type { Endpoint } from '../rowferry.js';

/** What the flags resolve to, given by their names in a flow. */
export function sourceAccess(settings: Record<string, unknown>): Promise<Endpoint> {
  return resolveEndpoint({ lockTimeout: 60, stallTimeout: 300, ...settings } as RunSettings, 'source', { add() {} });
}
