import { ROW_NUMBER } from '../../sql/index.js';
import type { RowIsolation } from '../api/index.js';
import { qualified } from './sql.js';

export const ROW_ISOLATION: Omit<RowIsolation, 'attempt'> = {
  // These are violated constraints, a row that fits no partition, and errors that a trigger raises.
  rowFaults: /^ORA-(00001|01400|01407|01438|02290|02291|12899|14400|20\d\d\d)$/,
  numbering: (work) => [
    `ALTER TABLE ${qualified(work)} ADD ${ROW_NUMBER} NUMBER GENERATED ALWAYS AS IDENTITY PRIMARY KEY`,
  ],
  rowNumber: ROW_NUMBER,
  whileWriting: false,
  replays: false,
};
