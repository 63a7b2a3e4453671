import type { Endpoint } from '../../connection/index.js';
import { Failure } from '../../errors.js';
import type { ScriptRunner, Source, Target } from '../api/index.js';
import { IN_MEMORY } from './in-memory.js';
import { DuckdbReadBack } from './read-back.js';
import { DuckdbScriptRunner } from './script.js';
import { DuckdbSession } from './session.js';
import { DuckdbSource } from './source.js';
import { DuckdbTarget } from './target.js';

export { lockFiles } from './open-files.js';

export async function openSource(endpoint: Endpoint, run: AbortController): Promise<Source> {
  return new DuckdbSource(await DuckdbSession.open(endpoint, run, 'read'));
}

export async function openTarget(endpoint: Endpoint, run: AbortController): Promise<Target> {
  if (endpoint.location === IN_MEMORY) {
    throw new Failure(
      'USAGE',
      `Rows loaded into ${IN_MEMORY} would be gone when the run ends. Give the target a file's path.`,
      { side: 'target' },
    );
  }
  return new DuckdbTarget(await DuckdbSession.open(endpoint, run, 'write'));
}

/** A lane may run on a worker thread, which must not open the target's file, so this uses an in-memory database. */
export async function openReadBack(endpoint: Endpoint, run: AbortController): Promise<DuckdbReadBack> {
  return new DuckdbReadBack(await DuckdbSession.inMemory(endpoint, run));
}

export async function openScript(endpoint: Endpoint, run: AbortController): Promise<ScriptRunner> {
  return new DuckdbScriptRunner(await DuckdbSession.open(endpoint, run, 'create'));
}
