import type { Data } from '../../flow/checker.js';
import { isTemplated } from '../../flow/expression.js';
import type { Schedule } from '../../flow/model.js';
import { cronOf } from '../../flow/read-flow.js';
import { kestraLevel } from './common-fields.js';
import { javaZone } from './dates.js';
import { inputText } from './inputs.js';
import type { Compilation } from './site.js';

const LONGEST_DELAY_MS = 5 * 60_000;

/**
 * Kestra 2 makes up for every time that passed during the last run, whatever `recoverMissedSchedules` says. This limit
 * leaves only the first, which Kestra has settled on before the run starts.
 */
function delayLimit(schedule: Schedule): string {
  const times = cronOf(schedule).nextRuns(100, new Date(0)).map(Number);
  const gaps = times.slice(1).map((time, i) => time - times[i]);
  return `PT${Math.min(LONGEST_DELAY_MS, ...gaps.filter((gap) => gap > 0)) / 1000}S`;
}

/** By default, Kestra keeps a schedule in the server's time zone, and makes up for every time that it has missed. */
export function compileTriggers({ flow, isVersion2 }: Compilation): unknown[] | undefined {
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
      ...(isVersion2 &&
        recoverMissedSchedules === 'NONE' &&
        !('lateMaximumDelay' in schedule) && { lateMaximumDelay: delayLimit(schedule) }),
      path: undefined,
      timezone: javaZone(timezone),
      recoverMissedSchedules,
      inputs: inputs && Object.fromEntries(Object.entries(inputs).map(asText)),
      logLevel: kestraLevel((trigger as Data).logLevel),
    };
  });
}
