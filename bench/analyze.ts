import type { Database } from '../test/support/database.js';
import type { Contender } from './contenders.js';
import type { Sample } from './measure.js';

/**
 * rowferry ends a load with ANALYZE, so a contender that runs none gets one, and its time is added. For a contender
 * that has run its own, running it again shows what part of the time that was.
 */
export async function withAnalyze(
  sample: Sample,
  { analyzes = false }: Pick<Contender, 'analyzes'>,
  target: Database,
  table: string,
): Promise<Sample> {
  const start = performance.now();
  await target.run(target.engine.dialect === 'postgres' ? `ANALYZE ${table}` : `ANALYZE TABLE ${table}`);
  const analyzeSeconds = (performance.now() - start) / 1000;
  return { ...sample, seconds: sample.seconds + (analyzes ? 0 : analyzeSeconds), analyzeSeconds };
}
