import { randomBytes } from 'node:crypto';
import { digest } from '../digest/index.js';
import type { TableName } from '../engines/api/index.js';

/*
 * A work table's name holds the key of its target, and a live run holds the lock of that key. So whoever has the lock
 * knows that every such table is a leftover, even one that a run was killed before recording, unless its ledger row
 * says that its run is resumable or sharded.
 */

export const WORK_PREFIX = '_rowferry_work_';
const WORK_TABLE = /^_rowferry_work_([0-9a-f]{15})_[0-9a-f]{8}(_old)?$/;

/**
 * The key of a table's lock. It has sixty bits, which any engine can lock, and ignores letter case as some servers do.
 */
export function keyOf({ schema, name }: TableName): string {
  return digest(schema.toLowerCase(), name.toLowerCase()).slice(0, 15);
}

export function newWorkTable(target: TableName, schema: string): TableName {
  return { schema, name: `${WORK_PREFIX}${keyOf(target)}_${randomBytes(4).toString('hex')}` };
}

/** The key of the target that a work table belongs to. Undefined for a table of any other name. */
export function targetKeyIn({ name }: TableName): string | undefined {
  return WORK_TABLE.exec(name)?.[1];
}
