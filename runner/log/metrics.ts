import type { OutputFigure } from './figures.js';
import type { Outputs } from './outputs.js';

export interface Metric {
  name: string;
  /** A timer's output is in milliseconds, and Kestra takes seconds. */
  type: 'counter' | 'timer';
  output: OutputFigure;
}

/** The metrics that a run gives Kestra. */
export const METRICS: Metric[] = [
  { name: 'rows', type: 'counter', output: 'totalRows' },
  { name: 'cells', type: 'counter', output: 'totalCells' },
  { name: 'inserted', type: 'counter', output: 'insertedRows' },
  { name: 'updated', type: 'counter', output: 'updatedRows' },
  { name: 'deleted', type: 'counter', output: 'deletedRows' },
  { name: 'rejected', type: 'counter', output: 'rejectedRows' },
  { name: 'transactions', type: 'counter', output: 'transactions' },
  { name: 'retainedBytes', type: 'counter', output: 'retainedBytes' },
  { name: 'lag', type: 'timer', output: 'lagMs' },
  { name: 'transfer', type: 'timer', output: 'transferMs' },
  { name: 'total', type: 'timer', output: 'totalMs' },
];

/** Kestra adds up the metrics of one name, and the publishing step reports the figures of all shards. */
export const SHARD_METRICS: Metric[] = [
  { name: 'shardRows', type: 'counter', output: 'totalRows' },
  { name: 'shardTransfer', type: 'timer', output: 'transferMs' },
];

export function metricsOf(outputs: Outputs, isShard: boolean): object[] {
  return (isShard ? SHARD_METRICS : METRICS).flatMap(({ name, type, output }) => {
    const value = outputs[output];
    return value === undefined ? [] : { name, type, value: type === 'timer' ? value / 1000 : value, tags: {} };
  });
}
