import oracledb from 'oracledb';
import { CharacterSet } from '../../codec/index.js';
import { unionTable } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import type { Evaluator, ReadBack } from '../api/index.js';
import { OracleCatalog } from './catalog.js';
import { contentOf } from './reader.js';
import { dialect, quote, textLiteral, xmlText } from './sql.js';

export class OracleReadBack extends OracleCatalog implements ReadBack {
  readonly evaluator: Evaluator = {
    mostRows: 250,
    quote,
    // The session reads dates and times in their ISO forms.
    literal: (text, { type }) => (type.kind === 'timestamp' ? textLiteral(text) : dialect.keyLiteral(text, type)),
    table: (rows, names) => unionTable(rows, names, 'FROM DUAL'),
    cast: (expression, { native }) =>
      native.endsWith('LOB') ? `TO_${native}(${expression})` : `CAST(${expression} AS ${native})`,
    print: (expression, { type }) => dialect.keyText(expression, type),
    query: (select) => this.query(select),
  };

  readonly #characters = new CharacterSet(async (asked) => {
    const select = `SELECT ${asked.map((_, i) => `:${i + 1} AS c${i}`).join(', ')} FROM DUAL`;
    return (await this.session.use((connection) => connection.execute<(string | null)[]>(select, asked))).rows![0];
  });

  async stored(column: Column, values: Buffer[]): Promise<Buffer[]> {
    const texts = values.map(String);
    const stored = column.codec === 'xml' ? await this.#documents(column, texts) : await this.#characters.stored(texts);
    return stored.map((text) => Buffer.from(text));
  }

  async #documents(column: Column, texts: string[]): Promise<(string | Buffer)[]> {
    const stored: (string | Buffer)[] = [];
    for (const val of texts) {
      const { rows } = await this.session.use((connection) =>
        connection.execute<oracledb.Lob[]>(`SELECT ${xmlText('XMLTYPE(:1)')} FROM DUAL`, [
          { val, type: oracledb.DB_TYPE_CLOB },
        ]),
      );
      stored.push(await contentOf(this.session, rows![0][0], column));
    }
    return stored;
  }
}
