import { isTemplated } from '../../flow/expression.js';
import { loopValues } from '../../flow/loop-values.js';
import type { GroupTask } from '../../flow/model.js';
import { parseTemplate } from '../../flow/parse-template.js';
import { iterationFailures } from './error-logs.js';
import { verbatim } from './foreign-templates.js';
import type { CompileTask } from './handlers.js';
import { replacing } from './helpers.js';
import {
  check,
  failureMark,
  inOrder,
  isConcurrent,
  mayFail,
  mayWarn,
  type Node,
  type Outcome,
  sequence,
} from './outcomes.js';
import { CORE, inside, type Site } from './site.js';
import { dataParts, parsed, renderedOnce, written } from './templates.js';
import { member, piped, textOf, type Value } from './values.js';

/*
 * When an iteration fails, Kestra ends the loop without waiting for the others. So where they run side by side, the loop
 * is kept from seeing the failure, the iterations that are still to start skip their tasks, and a check fails afterwards.
 */

const hidesFailures = (loop: GroupTask): boolean => isConcurrent(loop) && loop.tasks.some(mayFail);
/** Kestra 2 ends a loop in SUCCESS although an iteration ended in WARNING. */
const losesWarnings = (loop: GroupTask, { compilation }: Site): boolean =>
  compilation.isVersion2 && loop.tasks.some(mayWarn);

export const needsChecks = (loop: GroupTask, site: Site): boolean => hidesFailures(loop) || losesWarnings(loop, site);

/** Each value reaches Kestra as text, since it would read a number as a double, and refuse null. */
function valuesOf({ id, properties: { values } }: GroupTask, site: Site): unknown {
  if (!isTemplated(values)) return loopValues(values, id).map((value) => verbatim(value));
  if (Array.isArray(values)) return values.map((value) => renderedOnce(value ?? 'null', site));
  if (typeof values !== 'string' || !parsed(() => parseTemplate(values))) return renderedOnce(values, site);
  const parts = dataParts(values.trim(), site);
  const quoted = (value: Value): string => piped(textOf(value), replacing('quoteItems'), replacing('keepRawTags'));
  return parts.length === 1 ? written(parts, quoted) : written(parts);
}

function loopOf2(loop: GroupTask, id: string, site: Site, tasks: Node[]): Node[] {
  const { compilation } = site;
  // A Loop counts its iterations by their states as they end, and those that start later can read the counts.
  const some = (outcome: Outcome): string => `(${member('outputs', id)}.terminatedIterations.${outcome} ?? 0) > 0`;
  const hides = hidesFailures(loop);
  const runIf = `{{ not (${some('FAILED')}) }}`;
  const own = {
    id,
    type: `${CORE}.flow.Loop`,
    values: valuesOf(loop, site),
    concurrencyLimit: loop.properties.concurrencyLimit ?? 1,
    ...(hides && { transmitFailed: false }),
    outputs: iterationFailures(compilation.flow),
    tasks: hides ? [sequence(compilation.freshId(`${loop.id}-iteration`), tasks, { runIf })] : tasks,
  };
  const outcomes: Outcome[] = [
    ...(hides ? ['FAILED' as const] : []),
    ...(losesWarnings(loop, site) ? ['WARNING' as const] : []),
  ];
  return [own, ...outcomes.map((outcome) => check(loop.id, outcome, some(outcome), site))];
}

function loopOf1(loop: GroupTask, id: string, site: Site, tasks: Node[]): Node[] {
  const own = { id, type: loop.type, ...loop.properties, values: valuesOf(loop, site) };
  if (!hidesFailures(loop)) return [{ ...own, tasks }];
  const { errors, isSet } = failureMark(loop.id, site);
  // A ForEach's own child has the values of the outer loops among its parents, as a task nested in those has.
  const fields = { runIf: `{{ not (${isSet(inside(site))}) }}`, allowFailure: true, errors };
  const iteration = sequence(site.compilation.freshId(`${loop.id}-iteration`), tasks, fields);
  return [{ ...own, tasks: [iteration] }, check(loop.id, 'FAILED', isSet(site), site)];
}

/** Gives the loop under the id, and the checks that have to follow it. */
export function compileLoop(loop: GroupTask, id: string, site: Site, compile: CompileTask): Node[] {
  const within = { ...site, loops: [...site.loops, loop], nested: hidesFailures(loop) };
  const tasks = inOrder(
    loop.tasks.map((task) => compile(task, within)),
    site,
  );
  return (site.compilation.isVersion2 ? loopOf2 : loopOf1)(loop, id, site, tasks);
}
