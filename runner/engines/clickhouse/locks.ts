import { setTimeout as sleep } from 'node:timers/promises';
import { notNull } from '../../codec/index.js';
import { ServerRefusal } from '../../errors.js';
import type { TableName } from '../api/index.js';
import { literal } from './escapes.js';
import { type ClickhouseSession, CODES } from './session.js';
import { dialect, qualified } from './sql.js';

/*
 * ClickHouse has no locks. A run claims a key by creating a table that is named after it, and then looks for other
 * runs' claims. Of two runs, at least one sees the other and withdraws. The holder writes the server's time into its
 * table as a heartbeat.
 *
 * A run that is wrongly taken for dead does no harm, because its claim and its work table are dropped, and it needs
 * both to publish.
 */

const PREFIX = '_rowferry_lock_';
const CLAIM = /^_rowferry_lock_([0-9a-f]+)_(\d+)$/;
const BEAT_MS = 2000;
const LEASE_SECONDS = 10;
/** A claim on another key blocks nothing here, so it is dropped only after a much longer silence. */
const ABANDONED_SECONDS = 3600;
const PAUSE_MS = 200;

export class LockTables {
  readonly #held = new Map<string, TableName>();
  #heartbeat: NodeJS.Timeout | undefined;

  constructor(private readonly session: ClickhouseSession) {}

  /**
   * The claim is created in the first schema where the account may create tables. If there is none, the run has no work
   * tables to guard, and needs no claim.
   */
  async take(key: string, wait: boolean, schemas: string[]): Promise<boolean> {
    if (this.#held.has(key)) return true;
    const deadline = performance.now() + (wait ? this.session.endpoint.lockMs : 0);
    for (;;) {
      if (!(await this.#contested(key, schemas))) {
        const claim = await this.#make(key, schemas);
        if (!claim) return true;
        if (!(await this.#contested(key, schemas)) && (await this.#beat(claim))) return this.#keep(key, claim);
        await this.session.run(dialect.dropTable(claim));
      }
      if (performance.now() >= deadline) return false;
      await sleep(PAUSE_MS * (0.5 + Math.random()));
    }
  }

  async #make(key: string, schemas: string[]): Promise<TableName | undefined> {
    for (const schema of new Set(schemas)) {
      const claim = { schema, name: `${PREFIX}${key}_${this.session.tag}` };
      const create = `CREATE TABLE ${qualified(claim)} (beat DateTime) ENGINE = Log`;
      const drop = dialect.dropTable(claim);
      if (!this.session.cleanup.includes(drop)) this.session.cleanup.push(drop);
      if (await this.session.queryUnless(CODES.denied, create)) return claim;
      this.session.cleanup.pop();
    }
  }

  #keep(key: string, claim: TableName): true {
    this.#held.set(key, claim);
    const renew = async (): Promise<void> => {
      for (const held of this.#held.values()) await this.#beat(held).catch(() => {});
      this.#heartbeat?.refresh();
    };
    this.#heartbeat ??= setTimeout(() => void renew(), BEAT_MS).unref();
    return true;
  }

  async #beat(claim: TableName): Promise<boolean> {
    const done = await this.session.queryUnless(CODES.unknownTable, `INSERT INTO ${qualified(claim)} SELECT now()`);
    return done !== undefined;
  }

  /** Drops the claims of dead runs, and says whether a live one has the key. */
  async #contested(key: string, schemas: string[]): Promise<boolean> {
    const claims = notNull(
      await this.session.query(`SELECT database, name, toInt64(now()) - toInt64(metadata_modification_time)
      FROM system.tables WHERE database IN (${schemas.map(literal).join(', ')}) AND name LIKE '${PREFIX}%'`),
    );
    for (const [schema, name, age] of claims) {
      const [, claimed, tag] = CLAIM.exec(name) ?? [];
      if (!claimed || tag === this.session.tag) continue;
      const claim = { schema, name };
      const lease = claimed === key ? LEASE_SECONDS : ABANDONED_SECONDS;
      if (Number(age) > lease && (await this.#isDead(claim, tag, lease)))
        await this.session.run(dialect.dropTable(claim));
      else if (claimed === key) return true;
    }
    return false;
  }

  /** The server finishes a killed run's last statement, and until then the run counts as alive. */
  async #isDead(claim: TableName, tag: string, lease: number): Promise<boolean> {
    const silence = await this.session.queryUnless(
      CODES.unknownTable,
      `SELECT toInt64(now()) - toInt64(max(beat)) FROM ${qualified(claim)}`,
    );
    if (silence && Number(silence[0][0]) <= lease) return false;
    const running = await this.session.queryUnless(
      CODES.denied,
      `SELECT 1 FROM system.processes WHERE query_id LIKE 'rowferry-${tag}-publish-%'`,
    );
    return !running?.length;
  }

  /** Fails if another run has dropped a claim of this one. Call it just before the target is changed. */
  async confirm(): Promise<void> {
    for (const claim of this.#held.values()) {
      if (await this.#beat(claim)) continue;
      const cause = `This run was silent for over ${LEASE_SECONDS} s and another took its turn, so nothing was published.`;
      throw new ServerRefusal('SERVER_REFUSED', `${cause} Run it again.`, CODES.unknownTable[0], { side: 'target' });
    }
  }

  stop(): void {
    clearTimeout(this.#heartbeat);
    this.#heartbeat = undefined;
  }
}
