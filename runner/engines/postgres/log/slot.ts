import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Failure, isRefusal, ServerRefusal } from '../../../errors.js';
import type { Position } from '../../api/index.js';
import { LOCK_NOT_AVAILABLE, type PostgresSession } from '../session.js';
import { literal, quote } from '../sql.js';
import { type Lsn, toLsn } from './position.js';

const POLL_MS = 50;
/** A server needs this long to notice that a killed run's connection has closed. */
const SHORTEST_WAIT_MS = 5000;

export interface SlotState {
  /** Whether the slot belongs to this database. All the databases of a server share one set of slot names. */
  isHere: boolean;
  holder: string | null;
  invalid: boolean;
  retainedFrom: Lsn | undefined;
  confirmed: Position | null;
}

export function gapFailure(why: string): Failure {
  const advice =
    'To copy all tables again, run this once with --recopy %. To give the pipeline up, run rowferry replicate drop.';
  return new Failure('LOG_LOST', `Changes may have been missed: ${why}. ${advice}`, { side: 'source' });
}

/** A replication slot makes the server retain its log from the last acknowledged position on. */
export class Slot {
  constructor(
    private readonly session: PostgresSession,
    readonly name: string,
  ) {}

  async state(): Promise<SlotState | undefined> {
    const [row] = await this.session.query(`
      SELECT database = current_database(), active_pid, restart_lsn, confirmed_flush_lsn,
        wal_status = 'lost' OR to_json(s)->>'invalidation_reason' IS NOT NULL
      FROM pg_replication_slots s WHERE slot_name = ${literal(this.name)}`);
    if (!row) return undefined;
    const [isHere, holder, restart, confirmed, invalid] = row;
    const retainedFrom = restart === null ? undefined : toLsn(restart);
    return { isHere: isHere === 't', holder, invalid: invalid === 't', retainedFrom, confirmed };
  }

  async whyLost(from: Position): Promise<string | undefined> {
    const state = await this.state();
    const slot = `the replication slot ${this.name}`;
    if (!state?.isHere) return `${slot} is gone`;
    if (state.invalid || state.retainedFrom === undefined)
      return `the source has given up the log of ${slot} (see max_slot_wal_keep_size)`;
    if (state.confirmed === null || toLsn(state.confirmed) > toLsn(from))
      return `${slot} has been remade or moved past the target's position, ${from}`;
    const end = await this.session.value('SELECT CASE WHEN NOT pg_is_in_recovery() THEN pg_current_wal_lsn() END');
    if (end !== null && toLsn(end) < toLsn(from))
      return `the source's log ends before the target's position, ${from}, as after a restore`;
  }

  async mustReach(from: Position): Promise<void> {
    const why = await this.whyLost(from);
    if (why) throw gapFailure(why);
  }

  /** Returns the start of the log that the source retains for this slot, or for a copy that is under way. */
  async retainedFrom(): Promise<Lsn | undefined> {
    const start = await this.session.value(`SELECT min(restart_lsn) FROM pg_replication_slots
      WHERE database = current_database() AND slot_name ~ ('^' || ${literal(this.name)} || CASE WHEN temporary THEN '_[0-9a-f]{8}$' ELSE '$' END)`);
    return start === null ? undefined : toLsn(start);
  }

  /**
   * The caller has claimed the pipeline, so a rowferry session that holds the slot belongs to a dead process, and is
   * ended.
   */
  async free(): Promise<void> {
    const deadline = Date.now() + Math.max(this.session.endpoint.lockMs, SHORTEST_WAIT_MS);
    for (let state = await this.state(); state?.isHere && state.holder; state = await this.state()) {
      if (Date.now() > deadline) {
        const advice = `Stop that reader, or run: SELECT pg_terminate_backend(${state.holder});`;
        throw new Failure(
          'LOCK_TIMEOUT',
          `The replication slot ${this.name} is in use by process ${state.holder} of the source. ${advice}`,
          { side: 'source' },
        );
      }
      await this.session.run(`SET LOCAL ROLE NONE; SELECT pg_terminate_backend(pid) FROM pg_stat_activity
        WHERE pid = ${state.holder} AND application_name = 'rowferry' AND usename = session_user`);
      await sleep(POLL_MS);
    }
  }

  async drop(): Promise<void> {
    await this.free();
    await this.session.run(`SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots
      WHERE slot_name = ${literal(this.name)} AND database = current_database()`);
  }

  /**
   * `adopt` needs a second free slot at the end of a copy. Others may take slots meanwhile, so this asks for a wide
   * margin.
   */
  async canAdopt(): Promise<boolean> {
    const can = await this.session.value(`
      SELECT count(slot_name) + 2 <= slots AND count(slot_name) * 2 <= slots
        AND (SELECT rolreplication OR rolsuper FROM pg_roles WHERE rolname = current_user)
        AND has_function_privilege('pg_copy_logical_replication_slot(name, name, boolean)', 'EXECUTE')
      FROM CAST(current_setting('max_replication_slots') AS int) AS slots LEFT JOIN pg_replication_slots ON true GROUP BY slots`);
    return can === 't';
  }

  /** Creates this slot as a copy of a temporary one, at the same position. */
  async adopt(temporary: string): Promise<void> {
    await this.session.run(
      `SELECT pg_copy_logical_replication_slot(${literal(temporary)}, ${literal(this.name)}, false)`,
    );
  }

  /**
   * The snapshot token is valid until the `sender` runs another command. A temporary slot has a name of its own, and is
   * dropped when the sender closes.
   */
  async create(
    sender: PostgresSession,
    temporary: boolean,
  ): Promise<{ name: string; position: Position; token: string }> {
    const name = temporary ? `${this.name}_${randomBytes(4).toString('hex')}` : this.name;
    const slot = `${quote(name)}${temporary ? ' TEMPORARY' : ''}`;
    try {
      const [[, position, token]] = await sender.query(
        `CREATE_REPLICATION_SLOT ${slot} LOGICAL pgoutput EXPORT_SNAPSHOT`,
      );
      return { name, position: position!, token: token! };
    } catch (error) {
      if (!isRefusal(error, LOCK_NOT_AVAILABLE)) throw error;
      const oldest = await this.session
        .value(`SELECT coalesce('that of process ' || pid, 'a prepared one') FROM pg_locks
        WHERE locktype = 'transactionid' AND granted ORDER BY age(transactionid) DESC LIMIT 1`);
      throw new ServerRefusal(
        'LOCK_TIMEOUT',
        'A copy can start only when the transactions that are writing on the source have ended, and ' +
          `${oldest ?? 'one'} stayed open. Let it finish, or raise --locktimeout.`,
        LOCK_NOT_AVAILABLE,
        { side: 'source' },
        { cause: error },
      );
    }
  }
}
