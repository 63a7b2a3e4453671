import { ewkbToIso } from '../../batch/index.js';
import { SessionConnection } from '../../connection/index.js';
import { valuesTable } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import type { Evaluator, ReadBack } from '../api/index.js';
import { shapeOf } from './reader.js';
import type { MssqlSession } from './session.js';
import { literal, neutralValue, quote } from './sql.js';

/** The server's time to compile a list of values grows faster than the list does, so the lists are kept short. */
const VALUES_PER_QUERY = 250;
/** The SRID that `geography` assumes for a shape that has none. */
const WGS_84 = 4326;

function typed({ type, native }: Column, value: Buffer): string {
  if (type.kind !== 'geometry') return `CAST(${literal(value.toString())} AS ${native})`;
  const { wkb, srid } = ewkbToIso(value);
  return `${native}::STGeomFromWKB(0x${wkb.toString('hex')}, ${srid || (native === 'geography' ? WGS_84 : 0)})`;
}

export class MssqlReadBack extends SessionConnection<MssqlSession> implements ReadBack {
  readonly evaluator: Evaluator = {
    mostRows: VALUES_PER_QUERY,
    quote,
    literal(text, column) {
      const { kind } = column.type;
      if (kind === 'geometry') return typed(column, Buffer.from(text, 'hex'));
      if (kind === 'binary') return `0x${text}`;
      // SQL Server requires the minutes of an offset. A datetime accepts at most three fractional digits from text, so
      // the text is cast to datetimeoffset first.
      if (kind !== 'timestamp') return literal(text);
      return `CAST(${literal(text.replace(/([+-]\d\d)$/, '$1:00'))} AS datetimeoffset(7))`;
    },
    table: valuesTable,
    cast(expression, { native }) {
      const [type, collation] = native.split(' COLLATE ');
      if (!collation) return `CAST(${expression} AS ${type})`;
      return `CAST(CAST(${expression} AS nvarchar(max)) COLLATE ${collation} AS ${type})`;
    },
    print: neutralValue,
    query: (select) => this.query(select),
  };

  async #select(expression: string, column: Column, values: Buffer[]): Promise<string[]> {
    const answers: string[] = [];
    for (let at = 0; at < values.length; at += VALUES_PER_QUERY) {
      const rows = values.slice(at, at + VALUES_PER_QUERY).map((value, i) => `(${i}, ${typed(column, value)})`);
      answers.push(
        ...(await this.session.values(
          `SELECT ${expression} FROM (VALUES ${rows.join(', ')}) AS asked(n, v) ORDER BY n`,
        )),
      );
    }
    return answers;
  }

  async stored(column: Column, values: Buffer[]): Promise<Buffer[]> {
    const texts = await this.#select(neutralValue('v', column), column, values);
    return texts.map((text) =>
      column.type.kind === 'geometry' ? shapeOf(Buffer.from(text, 'hex')) : Buffer.from(text),
    );
  }

  async encoded(column: Column, values: Buffer[]): Promise<Buffer[]> {
    return (await this.#select('CAST(v AS varbinary(max))', column, values)).map((hex) => Buffer.from(hex, 'hex'));
  }
}
