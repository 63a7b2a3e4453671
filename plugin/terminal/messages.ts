import type { RecordWithFields } from '../../runner/log/index.js';
import type { Tone } from '../report/wording.js';
import type { TaskRun } from '../run/task-run.js';
import { type Paint, printable } from './text.js';

/* Decides which events of the log a terminal prints above the live lines. */

const TONES: Partial<Record<string, Tone>> = { WARNING: 'warning', ERROR: 'bad', FATAL: 'bad' };

/** These messages of the flow would repeat the live lines or the summary. */
const REDUNDANT = /^(Execution : |Flow State : |Failed Flow$|Failed parsing parameters$)/;
/** These lines of a job's summary tell of something that was changed or left behind. */
const WORTH_READING = /^(Allowed |Not migrated : |Names taken from the first row : )/;

/** `run` is the task that the event is about. */
function isShown(event: RecordWithFields, run: TaskRun | undefined): boolean {
  const { level, task, code, message } = event;
  if (task === undefined) return !REDUNDANT.test(message);
  // The end of a task or of a table, and the cause of its failure, are on its own line.
  if (event.state !== undefined || event.failedTables || (level === 'ERROR' && code)) return false;
  if (level !== 'INFORMATION' || !run?.type.startsWith('rowferry.')) return true;
  // The log of a dry run is its result, and that of a pipeline is the only sign of its progress.
  return run.isTrial === true || run.type === 'rowferry.Replicate' || WORTH_READING.test(message);
}

export function messageLines(event: RecordWithFields, run: TaskRun | undefined, paint: Paint): string[] {
  if (!isShown(event, run)) return [];
  const { level, task, table, message } = event;
  const tone = TONES[level];
  const about =
    task === undefined ? '' : [run?.label ?? task, ...(table && !message.startsWith(table) ? [table] : [])].join(' ');
  const prefix =
    (about && paint('quiet', `${printable(about)}: `)) + (tone ? paint(tone, `${level.toLowerCase()}: `) : '');
  const text = task === undefined ? message.replace(/^Message : /, '') : message;
  return text
    .trimEnd()
    .split(/\r?\n/)
    .map((line) => prefix + printable(line));
}
