import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { Readable } from 'node:stream';
import { createInterface } from 'node:readline';
import { setImmediate } from 'node:timers/promises';
import type { Container } from '../flow/model.js';

/** After SIGTERM, a runner has this long to report before it is killed. Killing it does not harm the target. */
export const GRACE_MS = 5000;

const LONGEST_LINE_BYTES = 64 * 2 ** 20;

interface LocalFile {
  /** The path is absolute. For an output, it names a folder. */
  path: string;
  direction: 'input' | 'output';
}

/** One run of the runner. */
export interface Invocation {
  args: string[];
  env: Record<string, string>;
  /** The folder that relative paths start from. */
  folder: string;
  files: LocalFile[];
}

export type LineListener = (line: string, stream: 'stdout' | 'stderr') => void;

export interface Executor {
  /** Returns the exit code. When `stop` is aborted, the runner is ended first. */
  run(invocation: Invocation, onLine: LineListener, stop: AbortSignal): Promise<number>;
}

export interface ContainerRunner {
  runContainer(container: Container, onLine: LineListener, stop: AbortSignal): Promise<number>;
}

/** Drops the rest of a line that is too long, since a program may print a whole file without a line break. */
async function* withinLimit(input: Readable): AsyncGenerator<Buffer> {
  let bytes = 0;
  try {
    for await (const chunk of input as AsyncIterable<Buffer>) {
      const lastBreak = Math.max(chunk.lastIndexOf('\n'), chunk.lastIndexOf('\r'));
      bytes = lastBreak < 0 ? bytes + chunk.length : chunk.length - lastBreak;
      if (bytes <= LONGEST_LINE_BYTES) yield chunk;
      // Node would read megabytes of short lines before it looked at a timeout or a signal.
      await setImmediate();
    }
  } catch {
    // The stream was closed from our side, which ends its lines as any other end does.
  }
}

export async function readLines(stdout: Readable, stderr: Readable, onLine: LineListener): Promise<void> {
  const read = async (bytes: Readable, stream: 'stdout' | 'stderr'): Promise<void> => {
    const input = Readable.from(withinLimit(bytes), { objectMode: false });
    for await (const line of createInterface({ input, crlfDelay: Infinity })) onLine(line, stream);
  };
  await Promise.all([read(stdout, 'stdout'), read(stderr, 'stderr')]);
}

/** Passes on a child's lines until it has ended. When `stop` is aborted, `kill` is called to end it. */
export async function exitCodeOf(
  child: ChildProcess,
  kill: (signal: NodeJS.Signals) => void,
  onLine: LineListener,
  stop: AbortSignal,
): Promise<number> {
  let grace: NodeJS.Timeout | undefined;
  const end = (): void => {
    kill('SIGTERM');
    grace = setTimeout(() => {
      kill('SIGKILL');
      // A daemon that the child has started may hold these open for ever.
      for (const output of [child.stdout, child.stderr]) output!.destroy();
    }, GRACE_MS);
  };
  stop.addEventListener('abort', end);
  try {
    await Promise.all([once(child, 'close'), readLines(child.stdout!, child.stderr!, onLine)]);
    return child.exitCode ?? 128 + constants.signals[child.signalCode!];
  } finally {
    clearTimeout(grace);
    stop.removeEventListener('abort', end);
  }
}
