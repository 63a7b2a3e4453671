import { asTyped, yesOrNo } from '../../runner/job/index.js';
import type { Data } from './checker.js';
import type { JobTask, Task } from './model.js';

/** A switch whose value is an expression counts as possibly on. */
export const mayBeOn = (properties: Data, name: string): boolean =>
  name in properties && yesOrNo(asTyped(properties[name])) !== false;

/** A sharded task runs as a plan, a load for each shard, and a publish step whose outputs are the task's. */
export const isSharded = (task: Task): boolean => task.kind === 'job' && 'shards' in task.properties;

/** The attempts and steps of a resumable or sharded task find each other's work by their run id. */
export function needsRunId(task: JobTask): boolean {
  return !('runId' in task.properties) && (isSharded(task) || mayBeOn(task.properties, 'resumable'));
}

export const shardNumbers = (count: unknown): number[] => [...Array(Number(count)).keys()];
