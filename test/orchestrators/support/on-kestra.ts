import { markedIfCalled, readFlowFile } from '../../../plugin/flow/subflows.js';
import { compileForKestra, type KestraOptions } from '../../../plugin/kestra/compile.js';
import { IMAGE } from './images.js';
import type { Kestra } from './kestra-engine/index.js';

/** Compiles a flow's file for the engine's version, with containers that can reach the tests' servers. */
export async function compileFor(kestra: Kestra, file: string, options: Partial<KestraOptions> = {}): Promise<string> {
  const containers = { image: IMAGE, network: 'host', pull: 'NEVER' };
  const flow = await markedIfCalled(await readFlowFile(file));
  return compileForKestra(flow, { ...containers, kestraVersion: kestra.version, ...options });
}
