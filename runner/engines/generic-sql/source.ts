import type { Batch } from '../../batch/index.js';
import { Failure } from '../../errors.js';
import { displayName, hasHiddenColumns } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import type { Source, SourceTable, TableName } from '../api/index.js';
import { GenericCatalog } from './catalog.js';
import { readRows } from './reader.js';
import { qualified, quote } from './sql.js';

export class GenericSource extends GenericCatalog implements Source {
  readonly needsMainThread = false;
  readonly keepsSnapshot = false;

  async describeTable(table: TableName): Promise<SourceTable> {
    await this.#refuseRowFilter(table);
    const columns = (await this.dictionary.columns(table)).map((column) => this.columnOf(column));
    // Drivers do not agree on the code for a missing right, so any refusal counts as one.
    const maySelect = async (list: string): Promise<boolean> =>
      (await this.session.unless('any', this.describeQuery(`SELECT ${list} FROM ${qualified(table)}`))) !== undefined;
    const isStored = await this.isStored(table);
    return {
      columns,
      isView: !isStored,
      hidesColumns: this.dictionary.goesByRights && (await hasHiddenColumns(columns, quote, maySelect)),
      primaryKey: await this.dictionary.primaryKey(table),
      estimatedRows: await this.estimate(table),
      addressable: this.product.dialect.physical !== undefined && isStored,
    };
  }

  /** The account may not read the catalog's entry, or this version may lack it. Neither is evidence of a filter. */
  async #refuseRowFilter(table: TableName): Promise<void> {
    const { session, product } = this;
    if (session.endpoint.visibleRowsOnly || !product.rowFilter) return;
    const filter = await session.unless('any', session.value(product.rowFilter(table)));
    if (!filter) return;
    throw new Failure(
      'HIDDEN_DATA',
      `The source may hide data of ${displayName(table)} from this account, through ${filter.trim()}. ` +
        'Add --allow rowsecurity to read only what the account sees.',
      { side: 'source', table: displayName(table) },
    );
  }

  /** Inside a transaction, describing a statement keeps its tables from being truncated until they are read. */
  override async describeQuery(select: string): Promise<Column[]> {
    if (this.product.snapshot) await this.session.begin();
    return super.describeQuery(select);
  }

  grantToRead(table: TableName): string {
    return `GRANT SELECT ON ${qualified(table)} TO ${quote(this.session.user)}`;
  }

  async shareSnapshot(_: string[], join: (token: string) => Promise<void>): Promise<string | undefined> {
    const { exportSnapshot } = this.product;
    if (!exportSnapshot) return 'the server has no way to pass one between sessions';
    await this.session.begin();
    const [token] = await this.session.values(exportSnapshot);
    await join(token);
  }

  whyNoSnapshot(): Promise<string | undefined> {
    return Promise.resolve(this.product.snapshot ? undefined : "it reads at the driver's own isolation level");
  }

  async openSnapshot(token: string | undefined): Promise<void> {
    const { session, product } = this;
    if (!product.snapshot) return;
    await session.rollback();
    await session.begin();
    for (const statement of product.snapshot(token)) await session.run(statement);
  }

  async *read(select: string, columns: Column[], batch: Batch): AsyncIterable<Batch> {
    // A cursor, and the locator of a large value, last only as long as their transaction.
    if (this.product.snapshot) await this.session.begin();
    yield* readRows(this.session, select, columns, batch);
  }
}
