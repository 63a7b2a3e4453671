import { fromEwkb } from '../../batch/index.js';
import type { Connection } from '../../connection/index.js';
import { unionTable } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import type { Evaluator } from '../api/index.js';
import { dialect, literal, quote } from './sql.js';

function literalOf(text: string, { type }: Column): string {
  switch (type.kind) {
    case 'boolean':
    case 'integer':
      return text;
    case 'bits':
      return BigInt(`0b0${text}`).toString();
    case 'binary':
      return `X'${text}'`;
    case 'geometry': {
      const { srid, wkb } = fromEwkb(Buffer.from(text, 'hex'))!;
      return `ST_GeomFromWKB(X'${Buffer.from(wkb).toString('hex')}', ${srid})`;
    }
    // The session is in UTC, and MariaDB reads no offset.
    case 'timestamp':
      return literal(text.replace(/\+00$/, ''));
    // A UNION cannot mix the collations of the two forms that `literal` may return, so text always takes the
    // hexadecimal form.
    default:
      return `_utf8mb4 X'${Buffer.from(text).toString('hex')}'`;
  }
}

/** CAST supports only some of the column types, and has other names for them than a column's definition does. */
function cast(expression: string, { type, native }: Column): string {
  const as = (name: string): string => `CAST(${expression} AS ${name})`;
  // A column rounds text such as '2.5', but CAST would truncate it, so text is cast to DECIMAL first. A number has the
  // character set `binary`, and is rounded alike by both.
  const asWhole = (name: string): string =>
    `IF(CHARSET(${expression}) = 'binary', ${as(name)}, CAST(${as('DECIMAL(65,30)')} AS ${name}))`;
  switch (type.kind) {
    case 'boolean':
    case 'bits':
      return as('UNSIGNED');
    case 'integer':
      return asWhole(type.min < 0 ? 'SIGNED' : 'UNSIGNED');
    case 'decimal':
      return type.units ? asWhole('UNSIGNED') : as(`DECIMAL(${type.precision},${type.scale})`);
    case 'float': {
      const rounded = type.scale === undefined ? expression : `ROUND(${as('DOUBLE')}, ${type.scale})`;
      return `CAST(${rounded} AS ${type.bits === 32 ? 'FLOAT' : 'DOUBLE'})`;
    }
    case 'timestamp':
      return as(`DATETIME(${type.fractionDigits})`);
    case 'time':
      return as(`TIME(${type.fractionDigits})`);
    case 'binary':
      return as(type.fixed ? `BINARY(${type.maxBytes})` : 'BINARY');
    case 'json':
      return type.parsed ? as('JSON') : `CONVERT(${expression} USING utf8mb4) COLLATE utf8mb4_bin`;
    case 'geometry':
    case 'array':
      return expression;
  }
  const [, charset, collation] = / CHARACTER SET (\w+) COLLATE (\w+)$/.exec(native) ?? [];
  if (!charset) return as(native);
  const text = `CONVERT(${expression} USING ${charset}) COLLATE ${collation}`;
  return type.kind === 'text' && type.padded ? `RTRIM(${text})` : text;
}

export function evaluatorOn(session: Pick<Connection, 'query'>): Evaluator {
  return {
    mostRows: 1000,
    quote,
    literal: literalOf,
    table: unionTable,
    cast,
    print: (expression, { type }) =>
      type.kind === 'geometry' ? `HEX(${expression})` : dialect.keyText(expression, type),
    query: (select) => session.query(select),
  };
}
