import type { Payload } from '../../codec/index.js';
import { Failure, ServerRefusal } from '../../errors.js';
import { displayName } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import type {
  Destination,
  Hazards,
  NonTransactionalPublish,
  NonTransactionalTarget,
  Right,
  ShadowTable,
  SwapOutcome,
  TableName,
  TargetTable,
  WireFormat,
} from '../api/index.js';
import { ClickhouseCatalog, type TableFacts } from './catalog.js';
import { designColumns } from './design.js';
import { literal, quote } from './escapes.js';
import { askCapabilities, type Capabilities } from './limits.js';
import { LockTables } from './locks.js';
import { CODES } from './session.js';
import * as work from './shadow-table.js';
import { isTable, partitionsOf, qualified } from './sql.js';
import { requireSupported } from './types.js';
import { insertRows } from './writer.js';

/** `install` is empty where the partitions are replaced, since they are not known before the load. */
interface Replacement extends ShadowTable {
  /** The table that holds the new rows as the target is to hold them. */
  ready: TableName;
  /** The target's definition is part of the plan, so that DDL during the load changes the plan. */
  definition: string;
}

/** From this version on, one ATTACH takes all partitions. */
const ATTACHES_ALL = 25;

const ONE_BY_ONE =
  'readers see its partitions change one by one, and a crash of the server may leave only some changed';
const BLOCK_BY_BLOCK =
  'readers see the rows arrive block by block, and a failure during that step may leave part of them';

const elsewhere = ({ engine }: TableFacts): string => `its engine, ${engine}, does not hold rows that can be replaced`;

export class ClickhouseTarget extends ClickhouseCatalog implements NonTransactionalTarget {
  readonly hasTransactions = false;
  readonly transactionalDdl = false;
  readonly parallelWriters = 'unknown';
  readonly #locks = new LockTables(this.session);
  #capabilities: Promise<Capabilities> | undefined;

  #ask(): Promise<Capabilities> {
    return (this.#capabilities ??= askCapabilities(this.session));
  }

  sees(tag: string): Promise<boolean> {
    return Promise.resolve(tag === this.tag);
  }

  async describeTable(table: TableName): Promise<TargetTable> {
    const { engine, rows = 0 } = await this.tableFacts(table);
    if (/View$|^Dictionary$/.test(engine))
      throw new Failure(
        'UNSUPPORTED',
        `${displayName(table)} is a view or a dictionary. Load into the table behind it.`,
        { side: 'target', table: displayName(table) },
      );
    const columns = await this.tableColumns(table, (await this.#ask()).limits);
    return { columns, estimatedRows: rows, indexed: false, transactional: false };
  }

  /**
   * A materialized view cannot fill a column as a trigger could, so views are no hazard. `describePublish` reports
   * them.
   */
  async hazards(table: TableName): Promise<Hazards> {
    // Reading from a queue's table would consume a message, so only a table that holds its own rows is read.
    const some =
      work.ownsRows(await this.tableFacts(table)) &&
      (await this.session.queryUnless(CODES.denied, `SELECT 1 FROM ${qualified(table)} LIMIT 1`));
    return { isEmpty: some ? some.length === 0 : false, referrers: [], children: [], onDelete: [], onInsert: [] };
  }

  /**
   * A server without CHECK GRANT cannot be asked in advance. It refuses the statement that lacks the right, which
   * leaves the target unchanged.
   */
  async #missing(rights: string, object: string): Promise<string | undefined> {
    const held = await this.session.queryUnless(CODES.syntax, `CHECK GRANT ${rights} ON ${object}`);
    return held?.[0]?.[0] === '0' ? `GRANT ${rights} ON ${object} TO ${this.account}` : undefined;
  }

  async missingGrant(right: Right, table: TableName): Promise<string | undefined> {
    return right === 'DELETE' ? undefined : this.#missing(right, qualified(table));
  }

  missingGrantToCreate(schema: string): Promise<string | undefined> {
    return this.#missing('SELECT, INSERT, CREATE TABLE, DROP TABLE', `${quote(schema)}.*`);
  }

  async designColumns(columns: Column[]): Promise<Column[]> {
    const { families, limits } = await this.#ask();
    return designColumns(columns, families, limits);
  }

  chooseFormat(_: Column[], to: Column[]): WireFormat {
    const wayOut = 'Load into a String column, from which a DEFAULT or a materialized view can make it.';
    for (const column of to) requireSupported(column, wayOut);
    return { name: 'RowBinary' };
  }

  planNewTable(table: TableName, shadow: TableName, columns: Column[], primaryKey: string[]): ShadowTable {
    return work.planNewTable(table, shadow, columns, primaryKey);
  }

  /**
   * EXCHANGE would separate a table from its replicas, and perhaps from its dependents. Its detached parts would be
   * dropped.
   */
  async #canExchange(table: TableName, facts: TableFacts): Promise<boolean> {
    if (work.isReplicated(facts) || facts.views.length > 0 || facts.needed) return false;
    const engine = await this.session.value(
      `SELECT engine FROM system.databases WHERE name = ${literal(table.schema)}`,
    );
    if (!/^(Atomic|Replicated|Shared)$/.test(engine ?? '')) return false;
    if (!work.hasParts(facts)) return true;
    const detached = await this.session.queryUnless(
      CODES.denied,
      `SELECT 1 FROM system.detached_parts WHERE ${isTable(table)}`,
    );
    // If the account may not list detached parts, an unpartitioned table has its one partition replaced, which is just
    // as atomic.
    return detached ? detached.length === 0 : facts.partitioned;
  }

  async planSwap(table: TableName, shadow: TableName, columns: Column[]): Promise<Replacement | string> {
    const facts = await this.tableFacts(table);
    if (!work.ownsRows(facts)) return elsewhere(facts);
    const exchanges = await this.#canExchange(table, facts);
    if (!exchanges && !work.hasParts(facts))
      return `it cannot be exchanged, and its engine, ${facts.engine}, has no partitions`;
    // An engine that merges or drops rows gets them only after they have been counted.
    const counted = work.keepsEveryRow(facts);
    const ready = counted ? shadow : { ...shadow, name: `${shadow.name}_old` };
    const createLike = work.createLike(table, facts, ready);
    return {
      create: [counted ? createLike : work.staging(table, facts, shadow, columns)],
      finish: counted ? [] : [createLike, work.copy(shadow, ready, columns)],
      install: exchanges ? [`EXCHANGE TABLES ${qualified(ready)} AND ${qualified(table)}`] : [],
      ready,
      definition: facts.definition,
    };
  }

  async planStaging(table: TableName, staged: TableName, columns: Column[]): Promise<string> {
    return work.staging(table, await this.tableFacts(table), staged, columns);
  }

  /** Attached parts bypass materialized views, and a replicated table ignores those that it has seen before. */
  #canAttach(facts: TableFacts): boolean {
    return work.hasParts(facts) && work.keepsEveryRow(facts) && !work.isReplicated(facts) && facts.views.length === 0;
  }

  get #attachesAll(): boolean {
    return parseInt(this.version) >= ATTACHES_ALL;
  }

  async describePublish(
    table: TableName,
    route: 'append' | 'swap' | 'truncate',
  ): Promise<NonTransactionalPublish | string> {
    const facts = await this.tableFacts(table);
    const effects = [
      work.mergesRows(facts) && `the engine ${facts.engine}, which merges rows that have one key`,
      work.expires(facts) && 'a TTL',
    ].filter((effect) => effect !== false);
    const views = facts.views.map((view) => `materialized view ${view}`);
    if (route === 'swap') {
      if (await this.#canExchange(table, facts)) return { how: 'EXCHANGE TABLES', effects, bypasses: views };
      return { how: 'REPLACE PARTITION', gap: facts.partitioned ? ONE_BY_ONE : undefined, effects, bypasses: views };
    }
    const attaches = this.#canAttach(facts);
    const adding = {
      how: attaches ? 'ATTACH PARTITION' : 'INSERT SELECT',
      effects: [...effects, ...views],
      bypasses: [],
    };
    if (route === 'append') {
      const atOnce = this.#attachesAll || !facts.partitioned;
      return { ...adding, gap: !attaches ? BLOCK_BY_BLOCK : atOnce ? undefined : ONE_BY_ONE };
    }
    if (!work.ownsRows(facts)) return elsewhere(facts);
    const gap = 'the table is emptied first, and a failure after that leaves it without its rows';
    return { ...adding, how: `TRUNCATE, then ${adding.how}`, gap };
  }

  lock(key: string, wait: boolean, schemas = [this.database]): Promise<boolean> {
    return this.#locks.take(key, wait, schemas);
  }

  async execute(statements: string[]): Promise<void> {
    for (const statement of statements) await this.session.run(statement);
  }

  /**
   * Callers take a refusal to mean that the target is unchanged. So when a statement that is not atomic fails, that is
   * reported as a commit in doubt.
   */
  async #publish(statement: string, atomic: boolean): Promise<void> {
    await this.#locks.confirm();
    await this.session.publish(statement).catch((error: unknown) => {
      if (atomic || !(error instanceof ServerRefusal) || error.code === 'PERMISSION_DENIED') throw error;
      throw new Failure(
        'COMMIT_IN_DOUBT',
        `Publishing failed, and the target may hold part of the new rows. ${error.message}`,
        { side: 'target' },
        { cause: error },
      );
    });
  }

  truncate(table: TableName): Promise<void> {
    return this.#publish(`TRUNCATE TABLE ${qualified(table)}`, true);
  }

  write(destination: Destination, payloads: AsyncIterable<Payload>): Promise<number> {
    return insertRows(this.session, destination, payloads);
  }

  /** Sends all the commands in one statement, which the server finishes even if this process is killed. */
  async #alter(table: TableName, commands: string[]): Promise<void> {
    if (commands.length > 0)
      await this.#publish(`ALTER TABLE ${qualified(table)} ${commands.join(', ')}`, commands.length === 1);
  }

  async copyRows(from: TableName, to: TableName, columns: Column[]): Promise<number> {
    const rows = Number(await this.session.value(`SELECT count() FROM ${qualified(from)}`));
    if (this.#canAttach(await this.tableFacts(to))) {
      const ids = await this.session.values(partitionsOf(from));
      const partitions = ids.length > 1 && this.#attachesAll ? ['ALL'] : ids.map((id) => `ID ${literal(id)}`);
      await this.#alter(
        to,
        partitions.map((partition) => `ATTACH PARTITION ${partition} FROM ${qualified(from)}`),
      );
    } else {
      await this.#publish(work.copy(from, to, columns), false);
    }
    return rows;
  }

  install({ install: [statement] }: ShadowTable): Promise<void> {
    return this.#publish(statement, true);
  }

  async trySwap(table: TableName, shadow: ShadowTable, verify: () => Promise<boolean>): Promise<SwapOutcome> {
    if (!(await verify())) return 'changed';
    if (shadow.install.length > 0) return this.install(shadow).then(() => 'done');
    const { ready } = shadow as Replacement;
    const fresh = await this.session.values(partitionsOf(ready));
    const stale = (await this.session.values(partitionsOf(table))).filter((id) => !fresh.includes(id));
    await this.#alter(table, [
      ...fresh.map((id) => `REPLACE PARTITION ID ${literal(id)} FROM ${qualified(ready)}`),
      ...stale.map((id) => `DROP PARTITION ID ${literal(id)}`),
    ]);
    return 'done';
  }

  override close(): Promise<void> {
    this.#locks.stop();
    return super.close();
  }
}
