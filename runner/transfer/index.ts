/* Planning, loading and publishing one table or a set of tables. */

export type { SqlContext } from './model.js';
export { addColumns, additionOf, additionsFor } from './plan/drift.js';
export { formatFor, wantedColumns } from './plan/target-plan.js';
export { clean } from './runs/clean.js';
export { loadShard, planShards, publishShards } from './runs/shards.js';
export { status } from './runs/status.js';
export { type Transfer, transferTable } from './runs/transfer.js';
export { LinkedFailure } from './sets/linked-group.js';
export type { TableListSpec } from './sets/listed-tables.js';
export { loadSet } from './sets/load-set.js';
export { SomeTablesFailed, transferTables } from './sets/many-tables.js';
export { type Member, openSet, type SetKeys, type TableSet } from './sets/table-set.js';
export type { RunSpec, TransferSpec, WriteSpec } from './spec.js';
