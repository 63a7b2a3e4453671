import type { Column } from '../../types/index.js';
import type { ReadBack } from '../api/index.js';
import { MysqlCatalog } from './catalog.js';
import { evaluatorOn } from './evaluator.js';

/** Keeps a statement within any `max_allowed_packet`. */
const VALUES_PER_QUERY = 200;

export class MysqlReadBack extends MysqlCatalog implements ReadBack {
  readonly evaluator = evaluatorOn(this);

  async stored({ native }: Column, values: Buffer[]): Promise<Buffer[]> {
    const charset = / CHARACTER SET (\w+) COLLATE \w+$/.exec(native)?.[1];
    const stored: Buffer[] = [];
    for (let at = 0; at < values.length; at += VALUES_PER_QUERY) {
      const expressions = values.slice(at, at + VALUES_PER_QUERY).map((value, i) => {
        const text = `CONVERT(X'${value.toString('hex')}' USING utf8mb4)`;
        return `CONVERT(${charset ? `CONVERT(${text} USING ${charset})` : `CAST(${text} AS ${native})`} USING utf8mb4) AS v${i}`;
      });
      const [row] = await this.query(`SELECT ${expressions.join(', ')}`);
      if (row.includes(null)) throw this.session.refusal('SERVER_REFUSED', [`it is not a value of type ${native}`], '');
      stored.push(...row.map((text) => Buffer.from(text!)));
    }
    return stored;
  }
}
