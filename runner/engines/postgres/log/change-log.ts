import { createHash } from 'node:crypto';
import type { Endpoint } from '../../../connection/index.js';
import { Failure, isRefusal, type Subject } from '../../../errors.js';
import { displayName } from '../../../sql/index.js';
import type { ChangeLog, Following, Identity, LogEvent, LogStatus, Position, TableName } from '../../api/index.js';
import { holderOf, LOCK_NOT_AVAILABLE, PostgresSession } from '../session.js';
import { literal, qualified } from '../sql.js';
import { baselineOf } from './baselines.js';
import { CatalogChecker } from './catalog-checker.js';
import { cellParser } from './cells.js';
import { Follower } from './follower.js';
import { faultsOf, identityOf } from './identity.js';
import { endOfLog, toLsn } from './position.js';
import { Publication } from './publication.js';
import { Replay } from './replay.js';
import { serverFaults } from './server.js';
import { gapFailure, Slot } from './slot.js';
import { Stream } from './stream.js';
import { readTableStates, type TableState } from './table-state.js';

/**
 * PostgreSQL 13 is the first version that publishes partitioned tables, and that reports when a slot has lost its log.
 */
const LEAST_VERSION = 130_000;

const missing = (table: TableName): string => `${qualified(table)} does not exist on the source. Leave it out.`;

function overlaps(tables: TableState[]): string[] {
  const oids = new Set(tables.map(({ oid }) => oid));
  return tables.flatMap(({ members: [root, ...rest] }) =>
    rest
      .filter(({ oid }) => root.kind === 'p' && oids.has(oid))
      .map((part) => `${qualified(part)} is a partition of ${qualified(root)}. Leave one of them out.`),
  );
}

/** Logical decoding with pgoutput, through a slot and a publication that bear the pipeline's name. */
class PostgresLog implements ChangeLog {
  readonly hidesCascades = false;
  readonly parserFor = cellParser;
  readonly #name: string;
  readonly #lockKey: string;
  readonly #slot: Slot;
  readonly #publication: Publication;
  /** The replication connection, which holds either a snapshot or the stream. */
  #sender: PostgresSession | undefined;
  #stream: Stream | undefined;
  #hasSlot = true;
  /**
   * The slot of a first copy. It is temporary, so that the source retains no log for a copy that fails or is killed.
   */
  #provisional: string | undefined;

  constructor(
    private readonly session: PostgresSession,
    private readonly run: AbortController,
    readonly origin: string,
    pipeline: string,
  ) {
    this.#name = `rowferry_${pipeline}`;
    this.#lockKey = String(createHash('sha256').update(`slot ${this.#name}`).digest().readBigUInt64BE() >> 1n);
    this.#slot = new Slot(session, this.#name);
    this.#publication = new Publication(session, this.#name);
  }

  async claim(waitMs: number): Promise<boolean> {
    const timeout = Math.max(Math.ceil(waitMs), 1);
    try {
      await this.session.run(`SET LOCAL lock_timeout = ${timeout}; SELECT pg_advisory_lock(${this.#lockKey})`);
      return true;
    } catch (error) {
      if (isRefusal(error, LOCK_NOT_AVAILABLE)) return false;
      throw error;
    }
  }

  async check(tables: TableName[], isNew: boolean): Promise<Identity[]> {
    const states = await readTableStates(this.session, tables, this.#name);
    const found = states.filter((table) => table !== undefined);
    const faults = [
      ...(await serverFaults(this.session, this.#slot, isNew)),
      ...tables.filter((_, i) => !states[i]).map(missing),
      ...found.flatMap((table) => faultsOf(table, this.session.versionNumber)),
      ...overlaps(found),
      ...(await this.#publication.faults(found)),
    ];
    if (faults.length > 0) throw new Failure('CANNOT_REPLICATE', faults.join(' '), { side: 'source' });
    return found.map(identityOf);
  }

  retained(): Promise<TableName[] | undefined> {
    return this.#publication.tables();
  }

  async retain(tables: TableName[], from: Position | undefined): Promise<void> {
    await this.#closeSender();
    if (from === undefined) {
      // The server decodes each change with the catalog as it was then, so the slot must be created after the
      // publication.
      await this.#slot.drop();
      this.#hasSlot = false;
    } else {
      const why = await this.#whyLost(from);
      if (why) throw gapFailure(why);
    }
    await this.#publication.publish(tables);
  }

  async shareSnapshot(
    tables: TableName[],
    join: (token: string) => Promise<void>,
  ): Promise<{ position: Position; marks: string[] }> {
    const isProvisional = !this.#hasSlot && (await this.#slot.canAdopt());
    const { name, position, token } = await this.#slot.create(await this.#openSender(), this.#hasSlot || isProvisional);
    if (isProvisional) this.#provisional = name;
    this.#hasSlot = true;
    await this.session.run(`BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT ${literal(token)}`);
    const states = await readTableStates(this.session, tables, this.#name);
    await this.session.run('COMMIT');
    const marks = states.map((table, i) => {
      const subject: Subject = { side: 'source', table: displayName(tables[i]) };
      if (!table) throw new Failure('CANNOT_REPLICATE', missing(tables[i]), subject);
      if (table.published) return JSON.stringify(baselineOf(table));
      throw new Failure(
        'SOURCE_CHANGED',
        `${qualified(tables[i])} has just been taken out of the publication ${this.#name}. Run again.`,
        subject,
      );
    });
    await join(token);
    return { position, marks };
  }

  async keep(): Promise<void> {
    if (this.#provisional) await this.#slot.adopt(this.#provisional);
    this.#provisional = undefined;
  }

  async *follow({ tables, from, lastCommitMs, untilCaughtUp }: Following): AsyncIterable<LogEvent[]> {
    const goal = untilCaughtUp ? await endOfLog(this.session) : Infinity;
    const sender = await this.#openSender();
    await this.#slot.free();
    const position = toLsn(from);
    const start = Math.min(toLsn((await this.#slot.state())?.confirmed ?? from), position);
    this.#stream = new Stream(sender, start);
    await this.#stream.open(this.#name);
    // If the slot is further on, the server silently starts there. So its position is checked once this session holds
    // the slot, when no other can move it.
    await this.#slot.mustReach(from);
    const checker = new CatalogChecker(this.session, this.#name, tables);
    const replay = start < position ? new Replay(start, position, lastCommitMs, checker.notedCommit) : undefined;
    yield* new Follower(this.#stream, checker, position, replay).follow(goal, this.run.signal);
  }

  acknowledge(position: Position): void {
    this.#stream?.acknowledge(toLsn(position));
  }

  async status(position: Position | undefined): Promise<LogStatus> {
    const retainedFrom = await this.#slot.retainedFrom();
    const [[now, running]] = await this.session.query(`
      SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_lsn() END,
        EXISTS (${holderOf(this.#lockKey)})`);
    const bytesSince = (lsn: number | undefined): number => Math.max(toLsn(now!) - (lsn ?? Infinity), 0);
    const why = position && (await this.#whyLost(position));
    return {
      behindBytes: position === undefined ? 0 : bytesSince(toLsn(position)),
      retainedBytes: bytesSince(retainedFrom),
      running: running === 't',
      lost: why && gapFailure(why).message,
    };
  }

  async drop(): Promise<void> {
    await this.#closeSender();
    await this.#slot.drop();
    await this.#publication.drop();
  }

  async close(): Promise<void> {
    await this.#closeSender();
    await this.session.close();
  }

  async #whyLost(from: Position): Promise<string | undefined> {
    const why = await this.#slot.whyLost(from);
    return why ?? ((await this.#publication.exists()) ? undefined : `the publication ${this.#name} is gone`);
  }

  async #openSender(): Promise<PostgresSession> {
    await this.#closeSender();
    return (this.#sender = await PostgresSession.openLasting(this.session.endpoint, this.run, 'replication'));
  }

  async #closeSender(): Promise<void> {
    this.#stream?.stop();
    await this.#sender?.close();
    this.#stream = this.#sender = undefined;
  }
}

export async function openLog(endpoint: Endpoint, pipeline: string, run: AbortController): Promise<ChangeLog> {
  const session = await PostgresSession.openLasting(endpoint, run, 'sql');
  try {
    if (session.versionNumber < LEAST_VERSION) {
      const major = Math.floor(session.versionNumber / 10_000);
      throw new Failure(
        'UNSUPPORTED',
        `Change capture needs PostgreSQL 13 or later, and the source is ${major}. Use rowferry migrate.`,
        { side: 'source' },
      );
    }
    const origin = await session.value(`SELECT 'postgres:' || system_identifier || ':' || oid
      FROM pg_control_system(), pg_database WHERE datname = current_database()`);
    return new PostgresLog(session, run, origin!, pipeline);
  } catch (error) {
    await session.close();
    throw error;
  }
}
