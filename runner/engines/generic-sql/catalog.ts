import { Failure, quoted } from '../../errors.js';
import { BaseCatalog, displayName, isSameTable } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import type { Catalog, TableName } from '../api/index.js';
import type { Dictionary, Product, StoredColumn } from './product.js';
import type { GenericSession } from './session.js';
import { quote } from './sql.js';
import { columnOf } from './types.js';

const sameLetters = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();

export class GenericCatalog extends BaseCatalog<GenericSession> implements Catalog {
  protected readonly product: Product;
  protected readonly dictionary: Dictionary;

  constructor(session: GenericSession) {
    super(session);
    this.product = session.product;
    this.dictionary = session.product.dictionary(session);
  }

  get defaultSchema(): string | undefined {
    return this.session.schema;
  }

  override get tag(): string {
    return this.product.sees ? this.session.tag : this.session.place;
  }

  async findSchemas(name: string): Promise<string[]> {
    return (await this.dictionary.schemas()).filter((schema) => sameLetters(schema, name));
  }

  async findTables(name: string, schema?: string): Promise<TableName[]> {
    const found = (await this.dictionary.tables(schema, name)).filter((table) => sameLetters(table.name, name));
    if (this.defaultSchema === undefined && found.some((table) => table.schema !== found[0].schema)) {
      const side = this.session.endpoint.side;
      throw new Failure(
        'AMBIGUOUS_NAME',
        `${quoted(name)} could mean ${found.map(displayName).join(' or ')}. Add --${side}schema.`,
        { side },
      );
    }
    return found.map((table) => ({ schema: table.schema, name: table.name }));
  }

  async listTables(schema: string, prefix: string): Promise<string[]> {
    const tables = await this.dictionary.tables(schema, prefix);
    return tables.filter(({ name, stored }) => stored && name.startsWith(prefix)).map(({ name }) => name);
  }

  protected async isStored(table: TableName): Promise<boolean> {
    const tables = await this.dictionary.tables(table.schema, table.name);
    return tables.some((listed) => listed.stored && isSameTable(listed, table));
  }

  protected async estimate(table: TableName): Promise<number | undefined> {
    const rows = this.product.estimate && (await this.session.value(this.product.estimate(table)));
    return rows ? Number(rows) : undefined;
  }

  protected columnOf(stored: StoredColumn): Column {
    const { nullable, generation, expression } = stored;
    const counter = generation === 'always' || generation === 'default' ? '1' : undefined;
    const column = columnOf(this.product, stored, this.session.place);
    return { ...column, nullable, generated: generation === 'computed', expression, counter };
  }

  async describeQuery(select: string): Promise<Column[]> {
    const { session, product } = this;
    const fields = await session.call(() => session.driver.describe(select));
    const typeOf = product.typeOf?.bind(product);
    if (typeOf && fields.length > 0) {
      const names = fields.map((_, i) => `c${i}`);
      // The join makes one row of NULLs, which still have their types.
      const [natives] = await this.query(`SELECT ${names.map((name) => typeOf(quote(name))).join(', ')}
        FROM (SELECT 1 AS one) one LEFT JOIN
          (SELECT * FROM ${product.dialect.subquery(select, names).from} WHERE 1 = 0) nothing ON 1 = 1`);
      fields.forEach((field, i) => (field.native = natives[i] ?? field.native));
    }
    return fields.map((field) => columnOf(product, field, session.place));
  }
}
