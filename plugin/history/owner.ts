import { readFileSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { z } from 'zod';

/* A process that is killed cannot say so. Its record names it, so that a reader can find out whether it is still there. */

/** A running process saves its record at least this often. */
export const HEARTBEAT_MS = 10_000;
const SILENT_FOR_TOO_LONG_MS = 6 * HEARTBEAT_MS;

export const ownerSchema = z.object({
  /** A process id means something only on one host, in one boot and in one container. */
  machine: z.string(),
  pid: z.int().positive(),
  /** When the process started, where the system tells. A later process with the same id has another time. */
  started: z.string().optional(),
});

export type Owner = z.infer<typeof ownerSchema>;

function orNothing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

function thisMachine(): string {
  const boot = orNothing(() => readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim());
  return [hostname(), boot, orNothing(() => readlinkSync('/proc/self/ns/pid'))].join(' ').trim();
}

/** A zombie has ended, and only waits for its parent to notice. */
function startOf(pid: number): string | undefined {
  const fields = orNothing(() =>
    readFileSync(`/proc/${pid}/stat`, 'utf8')
      .replace(/^.*\) /s, '')
      .split(' '),
  );
  return fields?.[0] === 'Z' ? undefined : fields?.[19];
}

export const thisProcess = (): Owner => ({ machine: thisMachine(), pid: process.pid, started: startOf(process.pid) });

/** Asks the system if it can tell. Otherwise the owner counts as alive for as long as it keeps saving. */
export function isAlive({ machine, pid, started }: Owner, savedAt: number): boolean {
  const isRecent = Date.now() - savedAt < SILENT_FOR_TOO_LONG_MS;
  if (machine !== thisMachine()) return isRecent;
  if (started !== undefined) return startOf(pid) === started;
  return isRecent && orNothing(() => process.kill(pid, 0)) === true;
}
