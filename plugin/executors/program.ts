import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { Failure, messageOf } from '../../runner/errors.js';
import { exitCodeOf, GRACE_MS, type LineListener } from './executor.js';

/** These hold the flow's secrets, or settings that were not meant for a task. */
const WITHHELD = /^(SECRET|ROWFERRY|KESTRA)_/i;

/**
 * This script ends the process group `$0` if its input closes without a line. The system closes that input when the flow
 * is killed, so a user's program does not go on beside the flow's next run.
 */
const GUARD = `read -r _ && exit
kill -s TERM -- "-$0"
tenths=0
while kill -s 0 -- "-$0"; do
  [ $((tenths += 1)) -gt ${GRACE_MS / 100} ] && kill -s KILL -- "-$0" && exit
  sleep 0.1
done`;

export function inheritedVariables(): Record<string, string> {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !WITHHELD.test(name))) as Record<
    string,
    string
  >;
}

/** Runs a user's program in a process group of its own, so that stopping it also stops what it has started. */
export async function runProgram(
  [program, ...args]: string[],
  env: Record<string, string>,
  folder: string,
  onLine: LineListener,
  stop: AbortSignal,
): Promise<number> {
  const child = spawn(program, args, { cwd: folder, env, stdio: ['ignore', 'pipe', 'pipe'], detached: true });
  if (child.pid === undefined) {
    const [error] = (await once(child, 'error')) as [Error];
    const message = `Cannot start ${program}: ${messageOf(error)}. Check "interpreter".`;
    throw new Failure('CONFIGURATION', message, {}, { cause: error });
  }
  const guard = spawn('/bin/sh', ['-c', GUARD, String(child.pid)], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  const guarded = once(guard, 'exit').catch(() => {});
  // A guard that somebody has killed cannot be told anything, and the program may still end by itself.
  guard.stdin.on('error', () => {});
  try {
    return await exitCodeOf(child, () => guard.stdin.end(), onLine, stop);
  } finally {
    if (!guard.stdin.writableEnded) guard.stdin.end('\n');
    await guarded;
  }
}
