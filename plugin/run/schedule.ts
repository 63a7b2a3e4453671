import { once } from 'node:events';
import { Failure, messageOf } from '../../runner/errors.js';
import { failureFields, type Log } from '../../runner/log/index.js';
import type { Flow, Schedule } from '../flow/model.js';
import { cronOf } from '../flow/read-flow.js';
import { prepare, type RunOptions } from './execute.js';

/**
 * Runs the flow at its schedules' times until it is stopped. A time that comes while the flow is still running is
 * skipped.
 */
export async function runOnSchedule(
  flow: Flow,
  options: RunOptions,
  runOnce: (options: RunOptions) => Promise<void>,
  log: Log,
  stop: AbortSignal,
): Promise<void> {
  const schedules = flow.schedules.filter(({ disabled }) => !disabled);
  if (schedules.length === 0)
    throw new Failure('CONFIGURATION', 'The flow has no Schedule trigger. Add one, or use flow run.');
  const optionsOf = (schedule: Schedule): RunOptions => ({
    ...options,
    inputs: { ...schedule.inputs, ...options.inputs },
  });
  // The flow is checked once at the start, so that a missing secret is reported now and not at the first scheduled
  // time.
  for (const schedule of schedules) await prepare(flow, optionsOf(schedule), log);

  let running: Promise<void> | undefined;
  const crons = schedules.map((schedule) => {
    const announce = (): Date | null => {
      const next = cron.nextRun();
      log.info(`Next run of ${schedule.id} : ${next?.toISOString() ?? 'never'}`);
      return next;
    };
    const cron = cronOf(schedule, () => {
      const triggerDate = due!.toISOString();
      if (running)
        log.warn(`The run of ${schedule.id} at ${triggerDate} is passed over, as the last run is still going`);
      running ??= runOnce({ ...optionsOf(schedule), triggerDate })
        .catch((error: unknown) => log.error(messageOf(error), failureFields(error)))
        .finally(() => (running = undefined));
      due = announce();
    });
    let due = announce();
    return cron;
  });
  if (!stop.aborted) await once(stop, 'abort');
  for (const cron of crons) cron.stop();
  await running;
  log.info('The schedule is stopped');
}
