import { TWO_32 } from '../../../batch/index.js';
import type { LogEvent } from '../../api/index.js';
import type { CatalogChecker } from './catalog-checker.js';
import { ChangeMaker, oidOf } from './changes.js';
import { createParser } from './parser-hook.js';
import { type Lsn, readLsn, toPosition } from './position.js';
import type { Commit, Replay } from './replay.js';
import { EPOCH_MS, type Stream } from './stream.js';

/* Messages: https://www.postgresql.org/docs/current/protocol-logicalrep-message-formats.html */

const KEEPALIVE = 0x6b;
const BEGIN = 0x42;
const COMMIT = 0x43;
/** Each pgoutput message is preceded by a type byte, two log positions and a timestamp. */
const ENVELOPE = 25;

/**
 * The reason why a group of events ends. `unknown-relation` means that the log named a relation that no table includes.
 */
type StopReason = 'drained' | 'unknown-relation' | 'arrived' | 'altered';

/** Turns a replication stream into log events. */
export class Follower {
  readonly #parser = createParser();
  readonly #changes: ChangeMaker;
  /** Every transaction before this position has been yielded. */
  #position: Lsn;
  /** The position at which the open transaction commits, or 0 between transactions. */
  #commitsAt: Lsn = 0;
  #xid = 0;
  #lastCommit: Commit | undefined;

  constructor(
    private readonly stream: Stream,
    private readonly checker: CatalogChecker,
    from: Lsn,
    /** This is set for as long as the stream is before `from`. */
    private replay: Replay | undefined,
  ) {
    this.#changes = new ChangeMaker(checker);
    this.#position = from;
  }

  /** Yields the events of each read as a group. It ends at the goal, or after an `altered` event. */
  async *follow(goal: Lsn, signal: AbortSignal): AsyncGenerator<LogEvent[], void, void> {
    const { stream, checker } = this;
    let events: LogEvent[] = [];
    for (let reason: StopReason = 'drained'; ; events = []) {
      signal.throwIfAborted();
      if (reason === 'unknown-relation') events = await checker.lookFor(this.#xid);
      else if (reason === 'arrived' || checker.isDue) events = await checker.review();
      if (reason === 'arrived' || goal === Infinity)
        events.push(...checker.notes(this.#lastCommit, reason === 'arrived'));
      const altered = checker.reached(this.#position);
      if (altered.length > 0) return yield [...events, ...altered];

      const stops = [...checker.found.values()].map(({ by }) => by);
      if (reason === 'arrived' && stops.length === 0) return yield [...events, this.#progress(this.#position)];
      await stream.fill();
      reason = this.#read(stops.length > 0 ? Math.min(...stops) : goal, events);
      if (events.length > 0) yield events;
      if (reason === 'altered') return;
    }
  }

  /** BEGIN and COMMIT are most of a busy log's messages, so their fixed fields are read in place. */
  #read(stop: Lsn, events: LogEvent[]): StopReason {
    const { stream } = this;
    const { bytes, view } = stream.inbox;
    while (stream.next()) {
      const at = stream.start + ENVELOPE;
      if (bytes[stream.start] === KEEPALIVE) {
        if (bytes[stream.end - 1] !== 0) stream.report();
        if (this.#commitsAt !== 0) continue;
        const sent = readLsn(view, stream.start + 1);
        if (this.#isReplaying(sent)) continue;
        events.push(this.#progress(sent));
      } else if (bytes[at] === BEGIN) {
        this.#commitsAt = readLsn(view, at + 1);
        this.#xid = view.getUint32(at + 17);
        // A transaction that commits at or after the stop may be huge, and need not be read to reach the stop.
        if (this.#isReplaying(this.#commitsAt) || this.#commitsAt < stop) continue;
        events.push(this.#progress(this.#commitsAt));
      } else if (bytes[at] === COMMIT) {
        const micros = view.getInt32(at + 18) * TWO_32 + view.getUint32(at + 22);
        const committedMs = EPOCH_MS + Math.floor(micros / 1000);
        const commit = { lsn: this.#commitsAt, committedMs };
        const end = readLsn(view, at + 10);
        this.#commitsAt = 0;
        if (this.replay) {
          this.replay.commit(commit);
          continue;
        }
        this.#lastCommit = commit;
        this.#position = end;
        events.push({ kind: 'commit', position: toPosition(end), committedMs });
      } else {
        const message = this.#parser.parse(bytes.subarray(at, stream.end));
        if (message.tag === 'relation' && this.checker.ownerOf(oidOf(message)) === undefined) return 'unknown-relation';
        if (this.replay) {
          if (this.#changes.gaveChange(message, this.#commitsAt)) this.replay.change();
        } else if (!this.#changes.add(message, this.#commitsAt, events)) return 'altered';
        continue;
      }
      if (this.#position >= stop) return 'arrived';
    }
    return 'drained';
  }

  /** The slot is advanced only after the replay is verified. Otherwise the next run would have nothing to compare. */
  #isReplaying(lsn: Lsn): boolean {
    if (this.replay && lsn >= this.replay.end) {
      this.replay.verify();
      this.stream.acknowledge(this.replay.end);
      this.replay = undefined;
    }
    return this.replay !== undefined;
  }

  /** The server starts reading before the requested position and reports that, so earlier positions are ignored. */
  #progress(lsn: Lsn): LogEvent {
    this.#position = Math.max(this.#position, lsn);
    return { kind: 'commit', position: toPosition(this.#position) };
  }
}
