import { readdir } from 'node:fs/promises';
import { dirname, join, parse, resolve } from 'node:path';
import { Failure, quoted } from '../../runner/errors.js';
import { didYouMean } from '../../runner/job/index.js';
import { isData } from './checker.js';
import { FlowDocument, type Problem } from './document.js';
import { isTemplated, stringsIn } from './expression.js';
import { type Flow, type SubflowTask, tasksIn } from './model.js';
import { InvalidFlow, readFlow } from './read-flow.js';

const nameOf = ({ data }: FlowDocument): string =>
  isData(data) ? [data.namespace, data.id].map(String).join('.') : '';

/** The folder may hold YAML of any kind, so a file that cannot be read is passed over. */
async function documentsIn(folder: string): Promise<FlowDocument[]> {
  const names = (await readdir(folder)).filter((name) => /\.ya?ml$/i.test(name)).sort();
  const documents: FlowDocument[] = [];
  for (const name of names) {
    const document = await FlowDocument.read(join(folder, name)).catch(() => undefined);
    if (document) documents.push(document);
  }
  return documents;
}

function inputProblems({ path, properties: { inputs: given = {}, flowId } }: SubflowTask, { inputs }: Flow): Problem[] {
  const ids = inputs.map(({ id }) => id);
  const unknown = Object.keys(given).filter((id) => !ids.includes(id));
  const missing = inputs.filter(
    ({ id, defaults, required }) => (given[id] ?? defaults) === undefined && required !== false,
  );
  return [
    ...unknown.map((id) => ({
      path: [...path, 'inputs', id],
      message: `The flow ${flowId} has no input ${quoted(id)}.${didYouMean(id, ids)}`,
    })),
    ...missing.map(({ id }) => ({ path, message: `The flow ${flowId} needs the input ${quoted(id)}.` })),
  ];
}

/** Gives each Subflow task its flow. One that is not in the folder may still be on a Kestra server, so that is no error. */
class Linker {
  #documents: Promise<FlowDocument[]> | undefined;
  readonly #flows = new Map<FlowDocument, Flow>();

  async link(flow: Flow, callers: string[]): Promise<Flow> {
    const chain = [...callers, resolve(flow.document.file)];
    for (const task of tasksIn(flow).filter((candidate) => candidate.kind === 'subflow')) {
      try {
        task.flow = await this.#find(flow, task, chain);
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        flow.kestraOnly.push({ path: [...task.path, 'flowId'], message: error.message });
        continue;
      }
      const problems = inputProblems(task, task.flow);
      if (problems.length > 0) throw new InvalidFlow(flow.document, problems);
      const [first] = task.flow.kestraOnly;
      if (first) flow.kestraOnly.push({ path: task.path, message: `In ${task.flow.document.describe(first)}` });
    }
    return flow;
  }

  async #find(caller: Flow, { properties: { namespace, flowId } }: SubflowTask, chain: string[]): Promise<Flow> {
    const name = `${isTemplated(namespace) ? caller.namespace : namespace}.${flowId}`;
    const documents = await (this.#documents ??= documentsIn(dirname(caller.document.file)));
    const all = documents.filter((document) => nameOf(document) === name);
    // A compiled copy of a flow has its id too.
    const named = all.filter(({ file }) => parse(file).name === flowId);
    const [document, other] = named.length > 0 ? named : all;
    const refusal = (message: string): Failure => new Failure('CONFIGURATION', message);
    if (!document) {
      const hint = didYouMean(name, documents.map(nameOf));
      throw refusal(`No valid YAML file in this folder holds the flow ${name}, so calling it needs Kestra.${hint}`);
    }
    if (other) throw refusal(`${document.file} and ${other.file} are both ${name}. Name the right one ${flowId}.yaml.`);
    if (chain.includes(resolve(document.file))) throw refusal(`${name} would call itself, which needs Kestra.`);
    const flow = this.#flows.get(document) ?? (await this.link(readFlow(document), chain));
    this.#flows.set(document, flow);
    return flow;
  }
}

/** Reads a flow, with the flows in its folder that it calls. */
export async function readFlowFile(file: string): Promise<Flow> {
  return new Linker().link(readFlow(await FlowDocument.read(file)), []);
}

/** Sets `isCalled` if a flow in the same folder names this one's id as its `flowId`. */
export async function markedIfCalled(flow: Flow): Promise<Flow> {
  const calls = ({ data }: FlowDocument): boolean =>
    stringsIn(data).some(([text, path]) => path.at(-1) === 'flowId' && text === flow.id);
  const documents = await documentsIn(dirname(flow.document.file)).catch(() => []);
  return { ...flow, isCalled: documents.some(calls) };
}

/** The flow and those that it calls, at any depth. */
export function withSubflows(flow: Flow): Flow[] {
  const flows = new Set([flow]);
  for (const known of flows)
    for (const task of tasksIn(known)) if (task.kind === 'subflow' && task.flow) flows.add(task.flow);
  return [...flows];
}
