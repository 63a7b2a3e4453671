import { availableParallelism } from 'node:os';
import type { RowSource, RowsWanted } from '../engines/api/index.js';
import type { Log } from '../log/index.js';
import { computeDegree } from '../split/index.js';
import { pickColumns } from './pick-columns.js';
import type { RowSourcePlan } from './source-plan.js';
import type { ReadSpec } from './spec.js';

/** Plans a source without SQL. Its columns can depend on where they are going, so the caller says what it knows of that. */
export async function planRowSource(
  source: RowSource,
  spec: ReadSpec,
  destination: Omit<RowsWanted, 'where' | 'pick'>,
  log: Log,
): Promise<RowSourcePlan> {
  const { split } = spec;
  const pick: RowsWanted['pick'] = (all, find) => pickColumns(all, spec, find);
  const { columns, where, ...table } = await source.plan({ ...destination, where: spec.where, pick }, log);
  const degree = split.method === 'None' ? 1 : computeDegree(split.degree, availableParallelism());
  return {
    ...table,
    kind: 'rows',
    name: source.name,
    selection: { columns, where },
    primaryKey: [],
    readers: Math.min(degree, table.chunks.length),
  };
}
