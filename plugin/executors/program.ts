import { spawn } from 'node:child_process';
import { Failure, messageOf } from '../../runner/errors.js';
import { exitCodeOf, type LineListener } from './executor.js';

/** These hold the flow's secrets, or settings that were not meant for a task. */
const WITHHELD = /^(SECRET|ROWFERRY|KESTRA)_/i;

/** Runs a user's program in a process group of its own, so that stopping it also stops what it has started. */
export async function runProgram(
  [program, ...args]: string[],
  env: Record<string, string>,
  folder: string,
  onLine: LineListener,
  stop: AbortSignal,
): Promise<number> {
  const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !WITHHELD.test(name)));
  try {
    const child = spawn(program, args, {
      cwd: folder,
      env: { ...inherited, ...env },
      stdio: ['ignore', 'pipe', 'pipe'],
      detached: true,
    });
    const kill = (signal: NodeJS.Signals): void => {
      try {
        process.kill(-child.pid!, signal);
      } catch {
        // The whole group has ended already.
      }
    };
    return await exitCodeOf(child, kill, onLine, stop);
  } catch (error) {
    const message = `Cannot start ${program}: ${messageOf(error)}. Check "interpreter".`;
    throw new Failure('CONFIGURATION', message, {}, { cause: error });
  }
}
