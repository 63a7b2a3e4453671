import { parse } from 'yaml';
import { FlowDocument } from '../../../plugin/flow/document.js';
import type { Flow } from '../../../plugin/flow/model.js';
import { readFlow } from '../../../plugin/flow/read-flow.js';
import { compileForKestra } from '../../../plugin/kestra/compile.js';
import { type Fields, flowText } from './flows.js';
import { IMAGE } from './images.js';
import type { Version } from './openapi.js';

export interface Compiled extends Fields {
  type: string;
  tasks: Compiled[];
  env: Record<string, string>;
}

export const flowOf = (flow: Fields): Flow => readFlow(new FlowDocument('/flows/flow.yaml', flowText(flow)));

export function forKestra(flow: Flow, kestraVersion: Version = '2', native = false): Compiled {
  const options = { image: IMAGE, kestraVersion, native, network: 'etl', cpus: 2, memory: '1g', pull: 'NEVER' };
  return parse(compileForKestra(flow, options), { version: '1.1' });
}

/** The tasks of a flow or a task that is compiled for Kestra, at any depth. */
export function tasksIn(block: Fields): Compiled[] {
  const nodes = ['tasks', 'then', 'else', 'errors', 'finally'].flatMap((name) => (block[name] ?? []) as Compiled[]);
  return nodes.map((node) => (node.task ?? node) as Compiled).flatMap((task) => [task, ...tasksIn(task)]);
}
