import type { Use } from '../engines/api/index.js';
import { loadRoles } from '../engines/index.js';
import type { Log } from '../log/index.js';
import type { Scope } from './scope.js';

/**
 * Only one process at a time can write a database file. This waits for each such file, and holds it until the scope
 * ends.
 */
export async function lockFiles(uses: Use[], scope: Scope, log: Log): Promise<void> {
  for (const name of new Set(uses.map(({ endpoint }) => endpoint.engine))) {
    const own = uses.filter(({ endpoint }) => endpoint.engine === name);
    const reserving = (await loadRoles(name)).engine?.lockFiles?.(own, scope.run.signal, (message) =>
      log.info(message),
    );
    if (reserving) await scope.own(reserving);
  }
}
