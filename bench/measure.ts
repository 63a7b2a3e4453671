import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { findProgram, requireProgram } from '../test/support/servers/programs.js';

export interface Sample {
  seconds: number;
  /** Of the contender's own processes, without the servers. */
  cpuSeconds: number;
  /** The resident memory of its largest process. */
  peakMegabytes: number;
  /** The part of `seconds` in which the server gathered statistics. */
  analyzeSeconds?: number;
}

/** The exit code of `timeout`. */
const TIMED_OUT = 124;

export class Stopped extends Error {}

export async function outputOf([program, ...args]: string[], scratch: string): Promise<string> {
  // The caller's environment could hold settings for any contender.
  const env = { PATH: process.env.PATH, HOME: scratch, LANG: 'C.UTF-8' };
  const { stdout } = await promisify(execFile)(program, args, { env, maxBuffer: Infinity }).catch((error) => {
    const lastLines = `${error.stdout}${error.stderr}`.trim().split('\n').slice(-3).join(' ').slice(-600);
    throw error.code === TIMED_OUT ? new Stopped() : new Error(`exit code ${error.code}: ${lastLines}`);
  });
  return stdout;
}

/** Throws `Stopped` if it is still running after `limitSeconds`. */
export async function time(command: string[], scratch: string, limitSeconds = Infinity): Promise<Sample> {
  const gnuTime = requireProgram('time', () => findProgram('time'));
  const usage = join(scratch, 'usage');
  const limit = limitSeconds < Infinity ? ['timeout', '--kill-after=2', String(limitSeconds)] : [];
  const start = performance.now();
  await outputOf([...limit, gnuTime, '--format=%U %S %M', `--output=${usage}`, ...command], scratch);
  const seconds = (performance.now() - start) / 1000;
  const [user, system, kibibytes] = readFileSync(usage, 'utf8').split(' ').map(Number);
  return { seconds, cpuSeconds: user + system, peakMegabytes: (kibibytes * 1024) / 1e6 };
}
