import { messageOf } from '../../runner/errors.js';
import {
  escapeField,
  failureFields,
  type Log,
  type LogFields,
  OutputReader,
  PROGRESS_LEVEL,
  type RecordWithFields,
  subjectOf,
} from '../../runner/log/index.js';
import type { LineListener } from '../executors/executor.js';
import { type Data, isData } from '../flow/checker.js';
import { readJson } from '../flow/json.js';
import type { Outcome } from './attempt.js';
import type { JobWatcher } from './job-watcher.js';

/** The outputs in a line that another image wrote for Kestra. */
export function outputsInFrame(line: string): Data | undefined {
  const frame = line.startsWith('::{') && line.endsWith('}::') && readJson(line.slice(2, -2));
  return isData(frame) && isData(frame.outputs) ? frame.outputs : undefined;
}

/** Reads a line of a runner's JSON log. Its text is escaped as in the `-|-` log, which is how outputs hold it. */
export function parseEvent(line: string): RecordWithFields | undefined {
  try {
    const event = JSON.parse(line) as RecordWithFields;
    const [runId, target, message] = [event.runId, event.target, event.message].map(escapeField);
    return { ...event, runId, target, message };
  } catch {
    return undefined;
  }
}

/** Shows a runner's lines as they come, and gathers its outputs. */
export async function observe(
  log: Log,
  watcher: JobWatcher,
  parse: (line: string) => RecordWithFields | undefined,
  run: (onLine: LineListener) => Promise<number>,
  mask = (line: string): string => line,
): Promise<Outcome> {
  const reader = new OutputReader();
  const framed: Data = {};
  let failure: LogFields | undefined;
  const exitCode = await run((line, stream) => {
    const record = parse(line);
    const outputs = outputsInFrame(line);
    if (record) {
      watcher.read(record);
      if (record.level === PROGRESS_LEVEL) return;
      reader.read(record);
      // The last error with a code is the one that ended the run.
      const { level, code, serverCode } = record;
      if (level === 'ERROR' && code) failure = { code, serverCode, ...subjectOf(record) };
      log.relay({ ...record, application: log.target });
    } else if (outputs) {
      Object.assign(framed, outputs);
    } else if (line.trim() !== '') {
      log[stream === 'stdout' ? 'info' : 'warn'](mask(line));
    }
  }).catch((error: unknown) => {
    watcher.close({ error: messageOf(error), failure: failureFields(error) });
    throw error;
  });
  const { outputs, chunks } = reader;
  const error = exitCode === 0 ? undefined : (outputs.error ?? `It ended with exit code ${exitCode}.`);
  const explained = exitCode === 0 || outputs.error === undefined ? undefined : (failure ?? { code: 'TASK_FAILED' });
  watcher.close({ error, failure: explained });
  return { exitCode, vars: { ...outputs, error, ...framed }, chunks, error, failure: explained };
}
