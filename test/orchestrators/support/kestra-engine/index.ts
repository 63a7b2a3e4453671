import { inject } from 'vitest';
import { missing } from '../../../support/servers/missing.js';
import { Kestra } from './client.js';

export { freshNamespace, type Kestra, type RunOptions } from './client.js';
export type { Execution, LogLine, Metric, TaskRun } from './execution.js';

/** For `describe.skipIf`. Such a suite's title has to say "Kestra's engine", by which .ci/run knows the reason. */
export const NO_KESTRA = inject('whyNoKestra') !== '';

/** Kestra's real engine, which all test files of a run share. Skips the test if this machine cannot run it. */
export async function kestraEngine(): Promise<Kestra> {
  if (NO_KESTRA) missing(inject('whyNoKestra'));
  const response = await fetch(inject('kestraStarter'));
  if (!response.ok) throw new Error(await response.text());
  return Kestra.at(await response.text());
}

/** The engine with rowferry's own plugin, as `npm run build:kestra` last built it. */
export async function kestraWithPlugin(): Promise<Kestra> {
  const kestra = await kestraEngine();
  await kestra.loadPlugin();
  return kestra;
}
