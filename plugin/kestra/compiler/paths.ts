import { errorLogs } from './error-logs.js';
import { inputValue } from './inputs.js';
import { outputValue } from './outputs.js';
import { loopValuesAt, type Site } from './site.js';
import { constant, lookedUp, type Value } from './values.js';

/** The flow's variables are known when compiling, and with them the type of each value. */
function variableValue(keys: Value[], variables: unknown): Value {
  const path = lookedUp('vars', keys);
  let value = variables;
  for (const { constant: key } of keys) {
    if (key === undefined || typeof value !== 'object' || value === null || !Object.hasOwn(value, String(key)))
      return path;
    value = (value as Record<string, unknown>)[String(key)];
  }
  if (typeof value === 'string') return { code: path.code, type: 'text' };
  if (typeof value === 'boolean') return { code: path.code, type: 'boolean' };
  if (Number.isSafeInteger(value)) return { code: path.code, type: 'number' };
  // Kestra drops a null from the variables, and would write a fraction with an exponent.
  return value === null || typeof value === 'number' ? constant(value) : path;
}

export function pathValue(root: string, keys: Value[], site: Site): Value {
  const { flow } = site.compilation;
  const { code } = lookedUp(root, keys);
  switch (root) {
    case 'inputs':
      return inputValue(keys, flow);
    case 'vars':
      return variableValue(keys, flow.variables);
    case 'outputs':
      return outputValue(keys, site);
    case 'errorLogs': {
      const entries = lookedUp(errorLogs(site), keys);
      return keys.length === 2 ? { code: entries.code, type: 'text' } : entries;
    }
    case 'taskrun': {
      // Without a ForEach, the loop is of a type that only Kestra knows, and the task may be its child or lie deeper.
      const value = loopValuesAt(site).at(-1) ?? '(taskrun.value ?? parent.taskrun.value)';
      return { code: lookedUp(value, keys.slice(1)).code, type: 'text' };
    }
    default:
      return ['trigger.date', 'execution.startDate'].includes(code)
        ? { code, type: 'time' }
        : { code, type: 'text', isId: true };
  }
}
