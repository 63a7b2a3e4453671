import type { Outcome, Result, Wire } from '../../connection/index.js';
import { type Command, fitsOnePacket, pipeline } from './pipeline.js';

/** A step for the driver, and the same as a command if it can be pipelined instead. */
export interface Request {
  byDriver(): Promise<Result>;
  command?: Command;
  /** The later requests of the round fail if this one does, and nothing that writes is sent before that is known. */
  isNeeded?: boolean;
}

const onlyReads = ({ sql, kind }: Command): boolean => kind === 'check' || /^\s*(SELECT|SHOW)\b/.test(sql);

/** The commands at the head of the requests that can be sent at once. */
function leadingCommands(requests: Request[]): Command[] {
  const commands: Command[] = [];
  let isUnsure = false;
  for (const { command, isNeeded = false } of requests) {
    if (!command || !fitsOnePacket(command) || (isUnsure && !onlyReads(command))) break;
    commands.push(command);
    isUnsure ||= isNeeded;
  }
  return commands;
}

/** Given a way to borrow the socket, neighbouring commands go in one pipeline. The driver takes the rest one by one. */
export async function sendRequests(requests: Request[], borrow?: () => Wire): Promise<Outcome<Result>[]> {
  const outcomes: Outcome<Result>[] = [];
  while (outcomes.length < requests.length) {
    const commands = leadingCommands(requests.slice(outcomes.length));
    const step =
      borrow && commands.length > 1
        ? pipeline(borrow(), commands)
        : Promise.allSettled([requests[outcomes.length].byDriver()]);
    for (const outcome of await step) {
      if (outcome.status === 'rejected' && requests[outcomes.length].isNeeded)
        return requests.map((_, i) => outcomes[i] ?? outcome);
      outcomes.push(outcome);
    }
  }
  return outcomes;
}
