import { ROW_NUMBER } from '../../sql/index.js';
import type { RowIsolation } from '../api/index.js';
import { qualified } from './sql.js';

export const ROW_ISOLATION: Omit<RowIsolation, 'attempt'> = {
  // These SQLSTATEs are for bad data, a violated constraint, a trigger's exception, and an index entry that is too
  // large.
  rowFaults: /^(22|23|P0001|54000)/,
  numbering: (work) => [
    `ALTER TABLE ${qualified(work)} ADD ${ROW_NUMBER} bigint GENERATED ALWAYS AS IDENTITY (CACHE 1000) PRIMARY KEY`,
  ],
  rowNumber: ROW_NUMBER,
  whileWriting: true,
  replays: false,
};
