import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { isRefusal } from '../../../errors.js';
import type { Captured, LogEvent } from '../../api/index.js';
import { LOCK_NOT_AVAILABLE, type PostgresSession } from '../session.js';
import { type Baseline, type Probes, review } from './baselines.js';
import { endOfLog, type Lsn } from './position.js';
import type { Commit } from './replay.js';
import { hasOlderRow } from './rewrites.js';
import { parseBaseline } from './stored-baseline.js';
import { type Member, readTableStates } from './table-state.js';

const REVIEW_MS = 10_000;
const POLL_MS = 20;
/**
 * Storing a baseline rewrites the pipeline's whole definition in the target, so a larger pipeline stores them less
 * often.
 */
const NOTE_MS_PER_TABLE = 2000;

/** The round trip through JSON drops undefined fields, which a stored baseline does not have. */
const withoutHorizon = (baseline: Baseline): unknown => JSON.parse(JSON.stringify({ ...baseline, horizon: undefined }));

/**
 * Compares the tables' baselines with the catalog. The catalog is always ahead of the part of the log that has been
 * read.
 */
export class CatalogChecker {
  readonly baselines: Baseline[];
  /** For each altered table, the alteration that the catalog shows and a log position that is after it. */
  readonly found = new Map<number, { why: string; by: Lsn }>();
  /** Maps a partition's OID to the table that it is in at present, whether or not the baseline lists it. */
  readonly #owners = new Map<number, number>();
  #hasPartitions = false;
  #reviewedAt = 0;
  #notesDueAt = 0;
  readonly #probes: Probes = {
    emptyAt: (partition) => this.#emptyAt(partition),
    hasOlderRow: (...question) => hasOlderRow(this.session, ...question),
  };

  constructor(
    private readonly session: PostgresSession,
    private readonly publication: string,
    readonly tables: Captured[],
  ) {
    this.baselines = tables.map(parseBaseline);
  }

  get isDue(): boolean {
    return Date.now() - this.#reviewedAt > REVIEW_MS;
  }

  /** Returns the table that includes a relation, either in its baseline or among its current partitions. */
  ownerOf(oid: number): number | undefined {
    const marked = this.baselines.findIndex(({ parts }) => oid in parts);
    return marked >= 0 ? marked : this.#owners.get(oid);
  }

  marked(table: number): LogEvent {
    return { kind: 'marked', table, mark: JSON.stringify(this.baselines[table]) };
  }

  /** The last transaction that `notes` has recorded in a baseline. */
  get notedCommit(): Commit | undefined {
    return this.baselines.flatMap(({ commit }) => commit ?? []).sort((a, b) => b.lsn - a.lsn)[0];
  }

  /**
   * Returns the events that store the last transaction and the horizons. They are due at intervals while changes flow,
   * and when a run ends.
   */
  notes(commit: Commit | undefined, isLast: boolean): LogEvent[] {
    const { baselines } = this;
    if (!commit || commit === baselines[0].commit || (!isLast && Date.now() < this.#notesDueAt)) return [];
    baselines[0].commit = commit;
    this.#notesDueAt = Date.now() + NOTE_MS_PER_TABLE * baselines.length;
    return baselines.flatMap(({ horizon }, i) => (i === 0 || horizon ? this.marked(i) : []));
  }

  /** Returns the alterations that lie before a log position. */
  reached(lsn: Lsn): LogEvent[] {
    return [...this.found]
      .filter(([, { by }]) => by <= lsn)
      .map(([table, { why }]) => ({ kind: 'altered', table, why }));
  }

  async review(): Promise<LogEvent[]> {
    const { session, tables, baselines } = this;
    const events: LogEvent[] = [];
    const names = tables.map(({ name }) => name);
    this.#owners.clear();
    for (const [i, table] of (await readTableStates(session, names, this.publication)).entries()) {
      for (const { oid } of table?.members ?? []) this.#owners.set(oid, i);
      this.#hasPartitions ||= table?.members[0].kind === 'p';
      if (this.found.has(i)) continue;
      const next = await review(tables[i], baselines[i], table, session.versionNumber, this.#probes);
      if ('why' in next) {
        this.found.set(i, { why: next.why, by: next.isGap ? 0 : await endOfLog(session) });
      } else {
        const hasMoved = !isDeepStrictEqual(withoutHorizon(next), withoutHorizon(baselines[i]));
        baselines[i] = next;
        if (hasMoved) events.push(this.marked(i));
      }
    }
    this.#reviewedAt = Date.now();
    return events;
  }

  /** Looks for a relation that a transaction has written to, in case it is a new partition. */
  async lookFor(xid: number): Promise<LogEvent[]> {
    if (!this.#hasPartitions) return [];
    // A commit can be read from the log before it is visible in the catalog, and long before if it waits for a standby.
    const open = `SELECT 1 FROM pg_locks WHERE transactionid = '${xid}' AND mode = 'ExclusiveLock' AND granted`;
    while (await this.session.value(open)) await sleep(POLL_MS);
    return this.review();
  }

  async #emptyAt({ oid }: Member): Promise<Lsn | undefined> {
    const lsn = await endOfLog(this.session);
    try {
      return (await this.session.value(`SELECT pg_relation_size(${oid}::oid)`)) === '0' ? lsn : undefined;
    } catch (error) {
      if (!isRefusal(error, LOCK_NOT_AVAILABLE)) throw error;
    }
  }
}
