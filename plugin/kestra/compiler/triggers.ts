import type { Data } from '../../flow/checker.js';
import { isTemplated } from '../../flow/expression.js';
import type { Flow } from '../../flow/model.js';
import { kestraLevel } from './common-fields.js';
import { javaZone } from './dates.js';
import { inputText } from './inputs.js';

/** By default, Kestra keeps a schedule in the server's time zone, and makes up for every time that it has missed. */
export function compileTriggers(flow: Flow): unknown[] | undefined {
  return (flow.fields.triggers as unknown[] | undefined)?.map((trigger, i) => {
    const schedule = flow.schedules.find(({ path }) => path[1] === i);
    if (!schedule) return trigger;
    const { timezone = 'UTC', recoverMissedSchedules = 'NONE', inputs } = schedule;
    const asText = ([name, value]: [string, unknown]): [string, unknown] => {
      const input = flow.inputs.find(({ id }) => id === name);
      return [name, input && !isTemplated(value) ? inputText(input, value) : value];
    };
    return {
      ...schedule,
      path: undefined,
      timezone: javaZone(timezone),
      recoverMissedSchedules,
      inputs: inputs && Object.fromEntries(Object.entries(inputs).map(asText)),
      logLevel: kestraLevel((trigger as Data).logLevel),
    };
  });
}
