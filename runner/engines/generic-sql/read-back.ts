import { CharacterSet } from '../../codec/index.js';
import { unionTable } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import type { Evaluator, ReadBack } from '../api/index.js';
import { GenericCatalog } from './catalog.js';
import { cellText } from './session.js';
import { quote } from './sql.js';

const VALUES_PER_QUERY = 100;

export class GenericReadBack extends GenericCatalog implements ReadBack {
  readonly evaluator: Evaluator = {
    mostRows: VALUES_PER_QUERY,
    quote,
    // Every literal except a binary one is text, so that the rows of a union agree in their types.
    literal: (text, { type }) =>
      type.kind === 'binary' ? this.product.dialect.keyLiteral(text, type) : this.product.dialect.literal(text),
    table: (rows, names) => unionTable(rows, names, this.product.substitutes?.from),
    cast: (expression, { native }) => `CAST(${expression} AS ${native})`,
    print: (expression, { type }) => this.product.print(expression, type),
    query: (select) => this.query(select),
  };

  readonly #characters = { VARCHAR: this.#characterSet('VARCHAR'), NVARCHAR: this.#characterSet('NVARCHAR') };

  #characterSet(type: string): CharacterSet {
    return new CharacterSet((characters) => this.#evaluate(`CAST(? AS ${type}(16))`, characters));
  }

  async #evaluate(expression: string, texts: string[]): Promise<(string | null)[]> {
    const { session, product } = this;
    const select = `SELECT ${texts.map(() => expression).join(', ')} ${product.substitutes?.from ?? ''}`;
    return (await session.call(() => session.driver.run(select, texts))).rows[0].map(cellText);
  }

  async stored(column: Column, values: Buffer[]): Promise<Buffer[]> {
    const texts = values.map(String);
    const stored: (string | null)[] = [];
    if (column.readBack === 'non-ascii') {
      stored.push(...(await this.#characters[column.codec.startsWith('N') ? 'NVARCHAR' : 'VARCHAR'].stored(texts)));
    } else {
      const expression = this.product.print(this.product.bind?.(column) ?? '?', column.type);
      while (texts.length > 0) stored.push(...(await this.#evaluate(expression, texts.splice(0, VALUES_PER_QUERY))));
    }
    return stored.map((text) => Buffer.from(text ?? ''));
  }
}
