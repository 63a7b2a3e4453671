import { SessionConnection } from '../../connection/index.js';
import { valuesTable } from '../../sql/index.js';
import type { Evaluator, ReadBack } from '../api/index.js';
import type { DuckdbSession } from './session.js';
import { literal, quote } from './sql.js';

export class DuckdbReadBack extends SessionConnection<DuckdbSession> implements ReadBack {
  readonly evaluator: Evaluator = {
    mostRows: 2000,
    quote,
    literal(text, { type }) {
      if (type.kind === 'binary') return `unhex('${text}')`;
      return type.kind === 'array' ? `${literal(text)}::JSON` : literal(text);
    },
    table: valuesTable,
    cast: (expression, { native }) => `CAST(${expression} AS ${native})`,
    print: (expression) => `CAST(${expression} AS VARCHAR)`,
    query: (select) => this.query(select),
  };
}
