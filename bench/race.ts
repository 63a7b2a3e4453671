import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { findProgram } from '../test/support/servers/programs.js';
import { type Sample, Stopped } from './measure.js';

/** Multiples of the first entrant's time, past which an entrant that may be cut short is not run again, or is stopped. */
const OUTCLASSED = 2;
const HOPELESS = 4;
/** Python takes seconds to start. */
const SHORTEST_LIMIT_SECONDS = 10;

export interface Entrant {
  name: string;
  /** Programs that must be installed. */
  needs?: string[];
  /** The most that the first entrant's time may be, as a multiple of this one's. */
  goal?: number;
  /** Why it cannot run. */
  problem?: string;
  /** Once it is far behind, its exact time is not worth the wait. */
  mayBeCutShort?: boolean;
  /** Its time does not vary. */
  once?: boolean;
  /** Throws unless the result is right. `scratch` is a directory that is removed afterwards. */
  run(scratch: string, limitSeconds: number): Promise<Sample>;
}

export interface Result {
  name: string;
  goal?: number;
  samples: Sample[];
  /** The seconds after which it was stopped. */
  stoppedAfter?: number;
  /** Why it has no figures. */
  problem?: string;
}

async function runOnce(entrant: Entrant, result: Result, limitSeconds: number): Promise<string> {
  const scratch = mkdtempSync(join(tmpdir(), 'rowferry-bench-'));
  try {
    result.samples.push(await entrant.run(scratch, limitSeconds));
    return `${result.samples.at(-1)!.seconds.toFixed(2)} s`;
  } catch (error) {
    if (!(error instanceof Stopped)) return (result.problem = `failed: ${(error as Error).message}`);
    result.stoppedAfter = limitSeconds;
    return 'stopped';
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** Each round starts with another entrant, so that drift in the machine's speed falls on all alike. */
export async function race(title: string, entrants: Entrant[], runs: number): Promise<Result[]> {
  const results = entrants.map(({ name, needs = [], goal, problem }): Result => {
    const missing = needs.filter((program) => !findProgram(program));
    return {
      name,
      goal,
      samples: [],
      problem: missing.length > 0 ? `${missing.join(' and ')} is not installed` : problem,
    };
  });
  for (let round = 0; round < runs; round++) {
    for (const at of results.map((_, turn) => (round + turn) % results.length)) {
      const result = results[at];
      const pace = entrants[at].mayBeCutShort ? (results[0].samples[0]?.seconds ?? Infinity) : Infinity;
      if (result.problem || result.stoppedAfter || result.samples[0]?.seconds > pace * OUTCLASSED) continue;
      if (entrants[at].once && round > 0) continue;
      const outcome = await runOnce(
        entrants[at],
        result,
        round === 0 ? Math.max(Math.ceil(pace * HOPELESS), SHORTEST_LIMIT_SECONDS) : Infinity,
      );
      console.error(`${title}, run ${round + 1} of ${runs}, ${result.name}: ${outcome}`);
    }
  }
  if (results[0].problem) process.exitCode = 1;
  return results;
}
