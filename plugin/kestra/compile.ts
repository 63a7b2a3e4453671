import { Document, visit } from 'yaml';
import type { Data } from '../flow/checker.js';
import type { Flow } from '../flow/model.js';
import { InvalidFlow } from '../flow/read-flow.js';
import { restartsFlow } from './compiler/common-fields.js';
import { COMPARE } from './compiler/comparisons.js';
import { defaultsLeft } from './compiler/defaults.js';
import { errorLogHelpers, withFailuresHandedUp } from './compiler/error-logs.js';
import { withHandlers } from './compiler/handlers.js';
import { HELPERS, helpersUsedIn } from './compiler/helpers.js';
import { compileInput, rangeChecks } from './compiler/inputs.js';
import { isForJobs } from './compiler/jobs.js';
import { kestraProblems } from './compiler/problems.js';
import { Compilation, type KestraOptions, type Site } from './compiler/site.js';
import { compileTask } from './compiler/tasks.js';
import { compileTriggers } from './compiler/triggers.js';

export { kestraProblems } from './compiler/problems.js';
export { KESTRA_VERSIONS, type KestraOptions } from './compiler/site.js';

function compileFlow(flow: Flow, options: KestraOptions): Data {
  const compilation = new Compilation(flow, options);
  const site: Site = { compilation, path: [], loops: [] };
  const tasks = [...rangeChecks(site), ...flow.tasks.map((task) => compileTask(task, site))];
  const block = withFailuresHandedUp(withHandlers('flow', flow, tasks, site, compileTask), site);
  const helpers = helpersUsedIn(block, { compare: COMPARE, ...errorLogHelpers(flow) });
  const variables = { ...flow.variables, ...(Object.keys(helpers).length > 0 && { [HELPERS]: helpers }) };
  return {
    ...flow.fields,
    inputs: flow.inputs.length > 0 ? flow.inputs.map((input) => compileInput(input, compilation)) : undefined,
    variables: Object.keys(variables).length > 0 ? variables : undefined,
    triggers: compileTriggers(compilation),
    retry: restartsFlow(flow.fields.retry) ? flow.fields.retry : undefined,
    pluginDefaults: defaultsLeft(compilation, isForJobs),
    ...{ errors: undefined, finally: undefined, ...block },
  };
}

export function compileForKestra(flow: Flow, options: KestraOptions): string {
  const problems = kestraProblems(flow, options.kestraVersion);
  if (problems.length > 0) throw new InvalidFlow(flow.document, problems);
  // Kestra reads YAML 1.1, in which unquoted words such as `on` are not text.
  const document = new Document(compileFlow(flow, options), { version: '1.1', aliasDuplicateObjects: false });
  visit(document, {
    Scalar(key, node) {
      // A block needs no escapes for text with both kinds of quotes. Other control characters than a line feed do need them.
      const { value } = node;
      if (
        key !== 'key' &&
        typeof value === 'string' &&
        /^[\n -~]*$/.test(value) &&
        value.includes('"') &&
        value.includes("'")
      )
        node.type = 'BLOCK_LITERAL';
    },
  });
  return document.toString({ lineWidth: 0 });
}
