import { Failure } from '../../errors.js';
import type { Access } from '../endpoint.js';
import type { ScriptRunner, Source, Target } from '../engine.js';
import { IN_MEMORY } from './entry.js';
import { DuckdbReadBack } from './read-back.js';
import { DuckdbScriptRunner } from './script.js';
import { DuckdbSession } from './session.js';
import { DuckdbSource } from './source.js';
import { DuckdbTarget } from './target.js';

export { reserve } from './holdings.js';

export async function openSource(access: Access, run: AbortController): Promise<Source> {
  return new DuckdbSource(await DuckdbSession.open(access, run, 'read'));
}

export async function openTarget(access: Access, run: AbortController): Promise<Target> {
  if (access.location === IN_MEMORY) {
    throw new Failure(
      'USAGE',
      `Rows loaded into ${IN_MEMORY} would be gone when the run ends. Give the target a file's path.`,
    );
  }
  return new DuckdbTarget(await DuckdbSession.open(access, run, 'write'));
}

/** A lane may run on a worker thread, which must not open the target's file. */
export async function openReadBack(access: Access, run: AbortController): Promise<DuckdbReadBack> {
  return new DuckdbReadBack(await DuckdbSession.inMemory(access, run));
}

export async function openScript(access: Access, run: AbortController): Promise<ScriptRunner> {
  return new DuckdbScriptRunner(await DuckdbSession.open(access, run, 'create'));
}
