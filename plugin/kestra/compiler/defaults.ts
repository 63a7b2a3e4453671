import type { Data } from '../../flow/checker.js';
import { stringsIn } from '../../flow/expression.js';
import { type Flow, tasksIn } from '../../flow/model.js';
import type { PluginDefault } from '../../flow/read-tasks.js';
import type { Compilation } from './site.js';

/* Defaults are written into each task, since Kestra knows neither our types nor, from version 2, plugin defaults. */

const defaultsOf = ({ fields }: Flow): PluginDefault[] => (fields.pluginDefaults ?? []) as PluginDefault[];

/** The defaults for a type that the compiler writes. That of the longest prefix wins. */
export function defaultsFor(type: string, flow: Flow): Data {
  const matching = defaultsOf(flow).filter((entry) => type.startsWith(entry.type));
  return Object.assign(
    {},
    ...matching.sort((a, b) => a.type.length - b.type.length).map(({ values }) => values),
  ) as Data;
}

/** The defaults that apply to something other than a task, such as a trigger or a task runner. */
export function defaultsLeft(
  compilation: Compilation,
  isForJobs: (type: string) => boolean,
): PluginDefault[] | undefined {
  const { flow, isVersion2 } = compilation;
  const taskTypes = tasksIn(flow).map(({ type }) => type);
  const triggerTypes = stringsIn(flow.fields.triggers).flatMap(([text, path]) => (path.at(-1) === 'type' ? text : []));
  const left = defaultsOf(flow).filter(({ type }) => {
    const reaches = (types: string[]): boolean => types.some((other) => other.startsWith(type));
    return reaches(triggerTypes) || !(type.startsWith('rowferry') || isForJobs(type) || reaches(taskTypes));
  });
  if (left.length === 0) return undefined;
  if (!isVersion2) return left;
  const message = `Kestra 2 has no plugin defaults, and only a task can take those for ${left[0].type}. Write them where they apply.`;
  return compilation.refuse(['pluginDefaults'], message);
}
