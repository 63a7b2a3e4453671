import { ROW_NUMBER } from '../../sql/index.js';
import type { RowIsolation } from '../api/index.js';
import { qualified } from './sql.js';

/** These errors end only their statement. An error that a trigger raises ends the whole transaction. */
export const ROW_ISOLATION: Omit<RowIsolation, 'attempt'> = {
  rowFaults: /^(220|515|547|1946|2601|2627|2628|8115|8152)$/,
  numbering: (work) => [`ALTER TABLE ${qualified(work)} ADD ${ROW_NUMBER} bigint IDENTITY`],
  rowNumber: ROW_NUMBER,
  whileWriting: false,
  replays: false,
};
