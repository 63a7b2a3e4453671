import { SessionConnection } from '../../connection/index.js';
import type { Column } from '../../types/index.js';
import type { Evaluator, ReadBack } from '../api/index.js';
import type { ClickhouseSession } from './session.js';
import { dialect } from './sql.js';

function literalOf(text: string, { type }: Column): string {
  if (type.kind === 'binary') return `unhex('${text}')`;
  // The server casts text in the column's time zone, so a timestamp literal has to name its own zone.
  return type.kind === 'timestamp' ? dialect.keyLiteral(text.replace(/\+00$/, ''), type) : dialect.literal(text);
}

export class ClickhouseReadBack extends SessionConnection<ClickhouseSession> implements ReadBack {
  readonly evaluator: Evaluator = {
    // The server limits the number of nodes in a statement's tree.
    mostRows: 250,
    quote: (name) => dialect.quote(name),
    literal: literalOf,
    table(rows, names) {
      const columns = names.map((name, i) => `[${rows.map((row) => row[i]).join()}][number + 1] AS ${name}`);
      return `(SELECT ${columns.join(', ')} FROM numbers(${rows.length}))`;
    },
    cast: (expression, { native }) => `CAST(${expression} AS ${native})`,
    print: (expression, { type }) => (type.kind === 'binary' ? `hex(${expression})` : `toString(${expression})`),
    query: (select) => this.query(select),
  };
}
