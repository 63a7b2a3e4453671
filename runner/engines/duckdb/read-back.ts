import { SessionConnection } from '../../connection/session-connection.js';
import { valuesTable } from '../../sql/evaluating.js';
import type { Evaluator } from '../api/evaluator.js';
import type { ReadBack } from '../api/read-back.js';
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
