/* What transfers store in a target. */

export { type RunState, type StoredRun, TableLedger } from './ledger.js';
export { dropWork, findWork, isOpen } from './leftovers.js';
export type { MarkMove, MarkState, PendingMark, Sample, SourceEvidence, TargetEvidence } from './mark-schema.js';
export { A_QUERY, deleteMark, type Mark, readMarks, scrubMarks, writeMark } from './marks.js';
export {
  type ChunkNote,
  hasNote,
  INSTALL_NOTE,
  noteOnChunk,
  PLAN_NOTE,
  type PlanNote,
  readNote,
  writeNote,
} from './notes.js';
export { type Ledger, openLedger, recorderOf } from './open-ledger.js';
export { areDifferent, hasNewStorage, serverOf, storageOf } from './origin.js';
export { refusePublishedState } from './published-state.js';
export type { Receipt } from './receipts.js';
export { asciiJson, piecesOf, requireFormat, SHORTEST_TEXT, type StateTable, StateTables } from './state-tables.js';
export { keyOf, newWorkTable } from './work-tables.js';
