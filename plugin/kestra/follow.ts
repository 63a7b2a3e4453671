import { setTimeout as sleep } from 'node:timers/promises';
import { Failure, messageOf } from '../../runner/errors.js';
import { levelFromKestra, type Log } from '../../runner/log/index.js';
import type { ChildExecution, Kinship, KestraClient, LogEntry } from './client.js';
import { Feed } from './feed.js';

const POLL_MS = 1000;
/** Following a long execution has to outlast a restart of Kestra's web server. */
const MOST_FAILED_POLLS = 30;
const ENDED = ['SUCCESS', 'WARNING', 'FAILED', 'KILLED', 'CANCELLED', 'RETRIED', 'SKIPPED', 'RESUBMITTED'];

/** Follows one execution, and finds those that it starts. */
class Follower {
  state: string | undefined;
  isDone = false;
  readonly #lines: Feed<LogEntry>;
  readonly #children: Feed<ChildExecution>[];

  /** `prefix` stands before the ids of its tasks. */
  constructor(
    private readonly client: KestraClient,
    private readonly id: string,
    private readonly kinships: Kinship[],
    private readonly prefix = '',
  ) {
    this.#lines = new Feed(
      (since, page) => client.logs(id, since, page),
      ({ timestamp }) => timestamp,
      (entry) => JSON.stringify(entry),
    );
    this.#children = kinships.map(
      (kinship) =>
        new Feed(
          (since, page) => client.children(id, kinship, since, page),
          ({ state }) => state.startDate,
          (child) => child.id,
        ),
    );
  }

  /** Kestra stores lines after a delay, so this is done only after a reading that follows the end and finds nothing. */
  async poll(log: Log, all: Set<Follower>): Promise<void> {
    const lines = (await this.#lines.next()).sort((a, b) => a.timestamp.localeCompare(b.timestamp));
    for (const { taskId, level, message = '' } of lines)
      log.about(taskId ? this.prefix + taskId : log.target).write(levelFromKestra(level), message);
    for (const [i, feed] of this.#children.entries()) {
      for (const { id, flowId } of await feed.next()) {
        const prefix = this.kinships[i] === 'subflow' ? `${this.prefix}${flowId}/` : this.prefix;
        all.add(new Follower(this.client, id, this.kinships, prefix));
      }
    }
    this.isDone = this.state !== undefined && lines.length === 0;
    this.state ??= [await this.client.state(this.id)].find((state) => ENDED.includes(state));
  }
}

/**
 * Prints the log of an execution and of its children of these kinships, and gives the state in which it ends. This
 * polls, since Kestra's stream of logs has no end.
 */
export async function follow(
  client: KestraClient,
  execution: string,
  kinships: Kinship[],
  log: Log,
  stop: AbortSignal,
): Promise<string> {
  const root = new Follower(client, execution, kinships);
  const all = new Set([root]);
  for (let failures = 0; ; await sleep(POLL_MS)) {
    try {
      for (const follower of all) {
        await follower.poll(log, all);
        if (follower.isDone) all.delete(follower);
      }
      // A subflow that was not waited for may run on for long.
      if (root.isDone && [...all].every(({ state }) => state === undefined)) return root.state!;
      failures = 0;
    } catch (error) {
      if (!stop.aborted && ++failures < MOST_FAILED_POLLS) continue;
      const message = `${messageOf(error)} Execution ${execution} may still be running in Kestra.`;
      throw new Failure('STOPPED', message, {}, { cause: error });
    }
  }
}
