import { ROW_NUMBER } from '../../sql/index.js';
import type { RowIsolation } from '../api/index.js';
import { qualified } from './sql.js';

export const ROW_ISOLATION: Omit<RowIsolation, 'attempt'> = {
  rowFaults: /^(1048|1062|1263|1264|1265|1292|1366|1406|1416|1451|1452|1526|1586|1644|3140|3819|4025)$/,
  numbering: (work) => [`ALTER TABLE ${qualified(work)} ADD ${ROW_NUMBER} BIGINT AUTO_INCREMENT PRIMARY KEY`],
  rowNumber: ROW_NUMBER,
  whileWriting: true,
  replays: false,
};
