/* The package's library API: reading the log of rowferry or FastTransfer. */

export {
  type ChunkFigures,
  type LogRecord,
  OutputReader,
  type Outputs,
  type SnapshotGuarantee,
  parseLine,
  parseLog,
} from '../runner/log/index.js';
