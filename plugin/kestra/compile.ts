import { basename } from 'node:path';
import { stringify } from 'yaml';
import { asTyped, SECRET_PREFIX } from '../../runner/job/index.js';
import { containerFor, type ContainerOptions } from '../executors/container-options.js';
import { carriedFiles, guardAgainstLostFiles, localPaths, refuseProperty, sideFiles } from '../flow/carried-files.js';
import { type Data, isData } from '../flow/checker.js';
import { moveTo } from '../flow/data-paths.js';
import { mapStrings, stringsIn } from '../flow/expression.js';
import {
  asVariables,
  isOurImage,
  keyedSettings,
  propertiesOf,
  settingsOf,
  withSecretsInEnvironment,
} from '../flow/job-settings.js';
import {
  allTasks,
  type Block,
  type DockerTask,
  type Flow,
  type GroupTask,
  isGroup,
  type JobTask,
  type Task,
  tasksIn,
} from '../flow/model.js';
import { InvalidFlow } from '../flow/read-flow.js';
import { DOCKER_RUN } from '../flow/shapes.js';
import { isSharded } from '../flow/shards.js';
import { environmentTemplate, EXPRESSION, verbatim } from './pebble.js';
import { outerId, SHARDED_KEY, shardedDag, shardProblems } from './shards.js';

export const KESTRA_VERSIONS = ['2', '1.3'] as const;

export interface KestraOptions extends ContainerOptions {
  kestraVersion: (typeof KESTRA_VERSIONS)[number];
}

/** This folder is in the task's working directory. Kestra stores an export's files and the rejected rows from it. */
const OUTPUT_FOLDER = 'output';

const INPUT_TYPES_IN_2: Record<string, string> = { BOOLEAN: 'BOOL', ENUM: 'SELECT' };

/** Where a task stands: the innermost loop around it, and whether another group lies between. */
interface Around {
  loop?: GroupTask;
  nested?: boolean;
}

/** A secret that is a whole URL has its braces percent-encoded, so it needs no escaping and can stay readable. */
function isSecretUrl(variable: string, value: unknown): boolean {
  return variable in asVariables({ source: '', target: '' }) && /^\{\{\s*secret\([^()]*\)\s*\}\}$/.test(asTyped(value));
}

function environment(variables: Data): Data {
  const all = { ...asVariables({ logFormat: 'kestra' }), ...variables };
  return Object.fromEntries(
    Object.entries(all).map(([name, value]) => [name, isSecretUrl(name, value) ? value : environmentTemplate(value)]),
  );
}

/**
 * Kestra stores outputs unmasked, and the runner knows only its passwords to be secret. These variables tell it of the
 * other secrets.
 */
function secretsToMask(task: JobTask, { inputs }: Flow): Data {
  const known = propertiesOf(task.job).flatMap(([name, { secret }]) => (secret ? name : []));
  const others = Object.entries(task.properties).filter(([name]) => !known.includes(name));
  const expressions = stringsIn(Object.fromEntries(others)).flatMap(([text]) => text.match(EXPRESSION) ?? []);
  const calls = new Set(expressions.flatMap((text) => text.match(/\bsecret\(\s*(['"])[\w.-]+\1\s*\)/g) ?? []));
  for (const { id, type } of inputs)
    if (type === 'SECRET' && expressions.some((text) => text.split(/[^\w.-]/).includes(`inputs.${id}`)))
      calls.add(`inputs.${id}`);
  return Object.fromEntries([...calls].map((call, i) => [`${SECRET_PREFIX}${i + 1}`, `{{ ${call} }}`]));
}

class KestraCompiler {
  readonly #isVersion2: boolean;
  /**
   * The loop around each task. Kestra 2 runs each iteration as an execution of its own, whose outputs cannot be read
   * from outside.
   */
  readonly #loopOf = new Map<string, GroupTask>();

  constructor(
    private readonly flow: Flow,
    private readonly options: KestraOptions,
  ) {
    this.#isVersion2 = options.kestraVersion === '2';
    for (const loop of tasksIn(flow)) {
      if (loop.kind === 'foreach' && isGroup(loop))
        for (const { id } of allTasks(loop.tasks)) this.#loopOf.set(id, loop);
    }
  }

  compile(): Data {
    const { fields, inputs, document } = this.flow;
    const problems = shardProblems(this.flow);
    if (problems.length > 0) throw new InvalidFlow(document, problems);
    const renamed = inputs.map((input) => ({
      ...input,
      // Kestra requires an array input to name the type of its items.
      ...(input.type === 'ARRAY' && !('itemType' in input) && { itemType: 'STRING' }),
      type: (this.#isVersion2 && INPUT_TYPES_IN_2[input.type]) || input.type,
    }));
    // Defaults are written into each task, since Kestra knows neither our types nor, from version 2, plugin defaults.
    return {
      ...fields,
      ...(inputs.length > 0 && { inputs: renamed }),
      pluginDefaults: this.#defaultsLeft(),
      ...this.#block(this.flow, {}),
    };
  }

  /** The plugin defaults that apply to something other than a task, such as a trigger or a task runner. */
  #defaultsLeft(): Data[] | undefined {
    const { fields, document } = this.flow;
    const typesIn = (value: unknown): string[] =>
      stringsIn(value).flatMap(([text, path]) => (path.at(-1) === 'type' ? text : []));
    const taskTypes = tasksIn(this.flow).map(({ type }) => type);
    const left = ((fields.pluginDefaults ?? []) as { type: string }[]).filter(({ type }) => {
      const reaches = (types: string[]): boolean => types.some((other) => other.startsWith(type));
      return !type.startsWith('rowferry') && (!reaches(taskTypes) || reaches(typesIn(fields.triggers)));
    });
    if (left.length === 0) return undefined;
    if (!this.#isVersion2) return left;
    const message = `Kestra 2 has no plugin defaults, and only a task can take those for ${left[0].type}. Write them where they apply.`;
    throw new InvalidFlow(document, [{ path: ['pluginDefaults'], message }]);
  }

  #block({ tasks, errors, finally: last }: Block, around: Around, handlers = around): Data {
    const list = (items: Task[], place: Around): Data[] | undefined =>
      items.length > 0 ? items.map((task) => this.#task(task, place)) : undefined;
    return { tasks: list(tasks, around), errors: list(errors, handlers), finally: list(last, handlers) };
  }

  #task(task: Task, around: Around): Data {
    const common = this.#inLoop(task.common, task, around);
    const head = { id: task.id, type: task.type, ...common };
    const inner = { ...around, nested: true };
    // By default, Kestra 2 interrupts the siblings of a failed task.
    const goOn = this.#isVersion2 ? 'CONTINUE' : undefined;
    if (task.kind === 'foreign') {
      const restore = (value: unknown): unknown => {
        if (task.nested.includes(value as Task)) return this.#task(value as Task, inner);
        if (Array.isArray(value)) return value.map(restore);
        return isData(value)
          ? Object.fromEntries(Object.entries(value).map(([key, item]) => [key, restore(item)]))
          : this.#inLoop(value, task, around);
      };
      return { ...head, ...(restore(task.properties) as Data) };
    }
    if (task.kind === 'job') {
      const container = this.#inLoop(this.#job(task), task, isSharded(task) ? inner : around);
      if (!isSharded(task)) return { ...head, ...container };
      const { tasks, ...dag } = shardedDag(task, common, container);
      return { ...dag, onChildFailure: goOn, tasks };
    }
    if (task.kind === 'docker') return { ...head, ...this.#inLoop(this.#container(task), task, around) };
    const own = { ...head, ...this.#inLoop(task.properties, task, around) };
    if (!isGroup(task)) return own;

    if (task.kind === 'foreach') {
      // By default a Loop has no limit and a ForEach runs one at a time, so the limit is written out.
      const loop = this.#isVersion2 && {
        type: task.type.replace('ForEach', 'Loop'),
        concurrencyLimit: task.properties.concurrencyLimit ?? 1,
      };
      return { ...own, ...loop, ...this.#block(task, { loop: task }, inner) };
    }
    const block = this.#block(task, inner);
    if (task.branches) {
      const tasks = block.tasks as Data[];
      const { length } = task.branches.then;
      return { ...own, ...block, tasks: undefined, then: tasks.slice(0, length), else: tasks.slice(length) };
    }
    if (task.kind === 'dag') {
      block.tasks = (block.tasks as Data[]).map((node, i) => {
        const needs = task.dependsOn[task.tasks[i].id].map((need) => task.tasks.find(({ id }) => id === need)!);
        return { task: node, ...(needs.length > 0 && { dependsOn: needs.map(outerId) }) };
      });
    }
    const onChildFailure = goOn && task.kind !== 'sequential' ? (task.properties.onChildFailure ?? goOn) : undefined;
    return { ...own, onChildFailure, ...block };
  }

  #job(task: JobTask): Data {
    const settings = settingsOf(task);
    const inputFiles: Record<string, string> = {};
    const written = sideFiles(this.flow, task);
    for (const { name, path, content } of carriedFiles(this.flow, task)) {
      const file = `${name}-${basename(path).replace(/[^\w.-]/g, '_')}`;
      settings[name] = file;
      inputFiles[file] = verbatim(content);
    }
    for (const path of localPaths(this.flow, task)) {
      const name = path.name === 'fileOutput' && 'directory' in settings ? 'directory' : path.name;
      const refuse = (advice: string): never =>
        refuseProperty(
          this.flow,
          task,
          name,
          `"${name}" is a local path, and in Kestra no folder outlives a task. ${advice}`,
        );
      if (path.name !== 'fileOutput') refuse('Use s3:// for files, a server for a database, or "rowferry flow run".');
      if (path.folder.startsWith('/')) refuse("Use s3://, or a relative path for Kestra's own storage.");
      written.push(path);
    }
    for (const path of written) moveTo(OUTPUT_FOLDER, path, settings);
    const key = isSharded(task) ? SHARDED_KEY : '{{ execution.id }}/{{ taskrun.id }}';
    return {
      type: DOCKER_RUN,
      ...containerFor(this.options),
      commands: [task.job.command],
      env: {
        ...environment({
          ...asVariables(settings),
          ...secretsToMask(task, this.flow),
          ...guardAgainstLostFiles(task, 'all'),
        }),
        ...asVariables(keyedSettings(task, key)),
      },
      ...(Object.keys(inputFiles).length > 0 && { inputFiles }),
      // Kestra's working directory belongs to root, so a task that writes files there runs as root.
      ...(written.length > 0 && { outputFiles: [`${OUTPUT_FOLDER}/**`], user: '0' }),
    };
  }

  #container({ properties }: DockerTask): Data {
    const isPlain = Array.isArray(properties.commands ?? []) && isData(properties.env ?? {});
    if (!isPlain || !isOurImage(properties.containerImage, this.options.image)) return properties;
    const container = withSecretsInEnvironment(properties);
    return { ...container, env: environment(container.env ?? {}) };
  }

  /** Rewrites an expression's references to the loop around it, as this version of Kestra spells them. */
  #inLoop<T>(value: T, task: Task, { loop, nested }: Around): T {
    const respell = (expression: string): string => {
      if (!this.#isVersion2)
        return loop && nested ? expression.replace(/(?<![.\w])taskrun\.value\b/g, 'parent.taskrun.value') : expression;
      const own = expression.replace(
        /\boutputs(?:\.(\w+)|\[\s*['"]([\w-]+)['"]\s*\])(\[\s*taskrun\.value\s*\])?/g,
        (whole, dotted?: string, quoted?: string, index = '') => {
          const owner = this.#loopOf.get(dotted ?? quoted!);
          if (!owner || (owner === loop && index))
            return whole.slice(0, whole.length - (owner ? (index as string).length : 0));
          const message = `Kestra 2 keeps the outputs of ${dotted ?? quoted} inside each iteration of ${owner.id}. Use them there, or add --kestra-version 1.3.`;
          throw new InvalidFlow(this.flow.document, [{ path: task.path, message }]);
        },
      );
      if (loop && /\bparents?\b[[\d\]]*\.taskrun/.test(own)) {
        const message = 'Kestra 2 has no parent.taskrun in a loop. Write taskrun.value, or add --kestra-version 1.3.';
        throw new InvalidFlow(this.flow.document, [{ path: task.path, message }]);
      }
      return loop ? own.replace(/(?<![.\w])taskrun\.value\b/g, 'item.value') : own;
    };
    return stringsIn(value).length === 0
      ? value
      : (mapStrings(value, (text) => text.replace(EXPRESSION, respell).replace(/\{%[^]*?%\}/g, respell)) as T);
  }
}

/** Kestra reads YAML 1.1, in which unquoted words such as `on` are not text. */
export function compileForKestra(flow: Flow, options: KestraOptions): string {
  return stringify(new KestraCompiler(flow, options).compile(), {
    version: '1.1',
    aliasDuplicateObjects: false,
    lineWidth: 0,
  });
}
