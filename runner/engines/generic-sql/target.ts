import type { Payload } from '../../codec/index.js';
import { Failure, quoted } from '../../errors.js';
import { displayName } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import type {
  Destination,
  Hazards,
  Right,
  ShadowTable,
  SwapOutcome,
  TableName,
  TargetTable,
  TransactionalTarget,
  WireFormat,
} from '../api/index.js';
import { GenericCatalog } from './catalog.js';
import { columnList, EXCUSES, qualified, quote } from './sql.js';
import { columnOf, refuseUnlisted, UNLISTED } from './types.js';
import { triggersOn } from './unknown-server.js';
import { insertInto, insertRows } from './writer.js';

const NO_SWAP = 'this engine cannot tell what would survive one';

/**
 * DDL commits on HANA and in Teradata's ANSI mode. We assume that of every product, and never run DDL in a transaction.
 */
export class GenericTarget extends GenericCatalog implements TransactionalTarget {
  readonly hasTransactions = true;
  readonly transactionalDdl = false;
  readonly parallelWriters = 'unknown';
  readonly #alwaysGenerated = new WeakSet<Column>();

  async sees(tag: string): Promise<boolean> {
    const { sees } = this.product;
    return sees ? /^\d+$/.test(tag) && this.session.gives(sees(tag)) : tag === this.session.place;
  }

  async describeTable(table: TableName): Promise<TargetTable> {
    if (!(await this.isStored(table)))
      throw new Failure(
        'UNSUPPORTED',
        `${displayName(table)} is a view or a temporary table. Load into a stored table.`,
        { side: 'target', table: displayName(table) },
      );
    const columns = (await this.dictionary.columns(table)).map((stored) => {
      const column = this.columnOf(stored);
      if (stored.generation === 'always' && !this.product.overriding) this.#alwaysGenerated.add(column);
      return column;
    });
    return { columns, estimatedRows: (await this.estimate(table)) ?? 0, indexed: false, transactional: true };
  }

  /** This is also false if the account may not read the table. */
  async #isEmpty(table: TableName): Promise<boolean> {
    const { session, product } = this;
    if (product.may && !(await session.gives(product.may('SELECT', table, [])))) return false;
    const anyRow = product.dialect.limit(`SELECT 1 AS one FROM ${qualified(table)}`, 1);
    return (await session.unless('denied', session.briefly(session.gives(anyRow)))) === false;
  }

  async hazards(table: TableName): Promise<Hazards> {
    const dependents = await (this.product.dependents
      ? this.query(this.product.dependents(table))
      : this.session.traits?.listsTriggers
        ? triggersOn(this.session, table)
        : []);
    const named = (kind: string): string[] =>
      dependents.filter(([kinds]) => kinds?.includes(kind)).flatMap(([, name]) => name?.trim() ?? []);
    return {
      isEmpty: await this.#isEmpty(table),
      referrers: await this.dictionary.referrers(table),
      children: named('child'),
      onDelete: named('DELETE').map((name) => `trigger ${name}`),
      onInsert: named('INSERT').map((name) => `trigger ${name}`),
    };
  }

  /** If the product cannot be asked about rights, the server's refusal ends the load instead. */
  async missingGrant(right: Right, table: TableName, columns: string[]): Promise<string | undefined> {
    const { session, product } = this;
    if (!product.may || (await session.gives(product.may(right, table, columns)))) return undefined;
    return `GRANT ${right} ON ${qualified(table)} TO ${quote(session.user)}`;
  }

  async missingGrantToCreate(schema: string): Promise<string | undefined> {
    const { session, product } = this;
    if (!product.mayCreate || (await session.gives(product.mayCreate(schema)))) return undefined;
    return `GRANT CREATE ON SCHEMA ${quote(schema)} TO ${quote(session.user)}`;
  }

  async #keepsOwnType({ engine, codec, native }: Column): Promise<boolean> {
    const { name, hasType } = this.product;
    // Without a way to ask, a type's name may be the driver's word for it and not the server's.
    if (engine !== name || !hasType) return false;
    return codec !== UNLISTED || this.session.gives(hasType(native));
  }

  async designColumns(columns: Column[], primaryKey: string[]): Promise<Column[]> {
    const { product, session } = this;
    const designed: Column[] = [];
    for (const column of columns) {
      const { name, type, nullable } = column;
      const native = (await this.#keepsOwnType(column))
        ? column.native
        : product.design(type, primaryKey.includes(name));
      const counter = product.identity && type.kind === 'integer' ? column.counter : undefined;
      designed.push({ ...columnOf(product, { name, native }, session.place), nullable, counter });
    }
    return designed;
  }

  chooseFormat(_: Column[], to: Column[]): WireFormat {
    for (const column of to) {
      refuseUnlisted(this.product, column, 'target');
      if (!this.#alwaysGenerated.has(column)) continue;
      throw new Failure(
        'COLUMN_MISMATCH',
        `Target column ${quoted(column.name)} is GENERATED ALWAYS, so it takes no values. Leave it out with ` +
          '--excludecolumns and --mapmethod Name, or make it GENERATED BY DEFAULT.',
        { side: 'target', column: column.name },
      );
    }
    return { name: 'text binds' };
  }

  planNewTable(table: TableName, work: TableName, columns: Column[], primaryKey: string[]): ShadowTable {
    const { createTable, keyless, identity, rename } = this.product;
    const parts = columns.map(({ name, native, nullable, counter }) =>
      [quote(name), native, counter && identity?.clause, !nullable && 'NOT NULL'].filter(Boolean).join(' '),
    );
    if (primaryKey.length > 0) parts.push(`PRIMARY KEY (${primaryKey.map(quote).join(', ')})`);
    const ending = keyless && primaryKey.length === 0 ? ` ${keyless}` : '';
    return {
      create: [`${createTable} ${qualified(work)} (${parts.join(', ')})${ending}`],
      finish: [],
      install: [rename(work, table)],
    };
  }

  planSwap(): Promise<string> {
    return Promise.resolve(NO_SWAP);
  }

  trySwap(): Promise<SwapOutcome> {
    return Promise.resolve({ refused: NO_SWAP });
  }

  planStaging(table: TableName, work: TableName, columns: Column[]): Promise<string> {
    const { createTable, shapedLike } = this.product;
    const select = `SELECT ${columnList(columns)} FROM ${qualified(table)}`;
    return Promise.resolve(`${createTable} ${qualified(work)} ${shapedLike(select)}`);
  }

  /**
   * If the product has no named locks, two runs both get true. Their rows still cannot mix, because replacing rows
   * locks the table or is serializable. A run whose work table is dropped fails, since no other run uses that name.
   */
  async lock(key: string, wait: boolean): Promise<boolean> {
    const { session, product } = this;
    if (product.lockRun) return (await session.unless('busy', session.gives(product.lockRun(key, wait)))) === true;
    if (!product.lockTable) await session.call(async () => session.driver.serialize?.());
    return true;
  }

  begin(): Promise<void> {
    return this.session.begin();
  }

  commit(): Promise<void> {
    return this.session.commit();
  }

  #requireNoTransaction(): void {
    if (this.session.inTransaction) throw new Error('DDL could have committed an open transaction');
  }

  async execute(statements: string[]): Promise<void> {
    for (const statement of statements) {
      this.#requireNoTransaction();
      const excused = (['exists', 'missing'] as const).find((problem) => statement.endsWith(EXCUSES[problem]));
      const running = this.session.run(statement);
      await (excused ? this.session.unless(excused, running) : running);
    }
  }

  async lockOutWriters(table: TableName): Promise<void> {
    const { session, product } = this;
    await session.begin();
    if (product.lockTable) await session.briefly(session.run(product.lockTable(qualified(table))));
  }

  async empty(table: TableName): Promise<void> {
    await this.session.run(`DELETE FROM ${qualified(table)}`);
  }

  async write(destination: Destination, payloads: AsyncIterable<Payload>): Promise<number> {
    await this.begin();
    return insertRows(this.session, destination, payloads);
  }

  async copyRows(from: TableName, to: TableName, columns: Column[], rows = qualified(from)): Promise<number> {
    await this.begin();
    const select = `SELECT ${columnList(columns)} FROM ${rows}`;
    return this.change(`${insertInto(this.product, { table: to, columns })} ${select}`);
  }

  async install({ install: [rename] }: ShadowTable): Promise<void> {
    this.#requireNoTransaction();
    await this.session.runCommit(rename);
  }

  async advanceCounters(table: TableName, columns: Column[]): Promise<string[]> {
    const { session } = this;
    const { identity } = this.product;
    const stuck: string[] = [];
    for (const column of columns) {
      if (identity && (await session.unless('denied', session.run(identity.advance(table, column))))) continue;
      const wayOut = identity
        ? `To have it moved: ${identity.grant(table)} TO ${quote(session.user)}`
        : 'Restart it past them';
      stuck.push(`The counter of column ${quoted(column.name)} may be behind the loaded values. ${wayOut}`);
    }
    return stuck;
  }

  async refreshStatistics(table: TableName): Promise<void> {
    const { session, product } = this;
    if (product.analyze) await session.unless('denied', session.run(product.analyze(qualified(table))));
  }
}
