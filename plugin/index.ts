/* The package's library API: reading the log of rowferry or FastTransfer. */

export type { LogRecord } from '../runner/log/line.js';
export {
  type ChunkFigures,
  OutputReader,
  type Outputs,
  type SnapshotGuarantee,
  parseLine,
  parseLog,
} from '../runner/log/outputs.js';
