import { valuesTable } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import type { Evaluator, ReadBack } from '../api/index.js';
import { arrayToJson, jsonToArray } from './arrays.js';
import { PostgresCatalog } from './catalog.js';
import { literal, outputText, quote } from './sql.js';

export class PostgresReadBack extends PostgresCatalog implements ReadBack {
  readonly evaluator: Evaluator = {
    mostRows: 5000,
    quote,
    literal: (text, { type, codec }) =>
      literal(type.kind === 'array' ? jsonToArray(text, codec) : type.kind === 'binary' ? `\\x${text}` : text),
    table: valuesTable,
    cast: (expression, { native, collation }) =>
      `CAST(${expression} AS ${native})${collation ? ` COLLATE ${collation}` : ''}`,
    print: outputText,
    query: (select) => this.session.withSavepoint(() => this.session.query(select)),
  };

  async stored({ type, native, codec }: Column, values: Buffer[]): Promise<Buffer[]> {
    const encoding = type.kind === 'geometry' ? 'hex' : 'utf8';
    const texts = values.map((value) => value.toString(encoding));
    const { rows } = await this.session.withSavepoint(() =>
      this.session.single(
        `SELECT format('%s', value::${native}) FROM unnest($1::text[]) WITH ORDINALITY AS u(value, position) ORDER BY position`,
        [type.kind === 'array' ? texts.map((text) => jsonToArray(text, codec)) : texts],
      ),
    );
    return rows.map(([text]) => Buffer.from(type.kind === 'array' ? arrayToJson(text!, codec) : text!, encoding));
  }
}
