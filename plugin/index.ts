/*
 * The package's library API: reading the log of rowferry or FastTransfer. It names the two files and not their folder's
 * index, whose declarations would make a user's compiler ask for Node's types.
 */

export type { LogRecord } from '../runner/log/line.js';
export {
  type ChunkFigures,
  OutputReader,
  type Outputs,
  parseLine,
  parseLog,
  type SnapshotGuarantee,
} from '../runner/log/outputs.js';
