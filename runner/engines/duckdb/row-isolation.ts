import type { RowIsolation } from '../api/index.js';

export const ROW_ISOLATION: Omit<RowIsolation, 'attempt'> = {
  rowFaults: /^(Constraint|Conversion|Out of Range)$/,
  numbering: () => [],
  rowNumber: 'rowid',
  replays: true,
  whileWriting: false,
};
