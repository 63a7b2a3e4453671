import truncate from 'cli-truncate';
import { count, countByState, moment, shortId, timeTaken, toneOf } from '../report/wording.js';
import { type RunRecord, totalsOf } from '../run/run-record.js';
import { finalLines } from './run-lines.js';
import { padded, type Paint, printable, widest } from './text.js';

interface Column {
  title: string;
  cell: (run: RunRecord) => string;
  side?: 'right';
}

/** One line for each run. A cause is cut to the `width` of a terminal, if there is one. */
export function listLines(runs: RunRecord[], paint: Paint, width = Infinity): string[] {
  const hasSeveralFiles = new Set(runs.map(({ file }) => file)).size > 1;
  const columns: Column[] = [
    { title: 'Run', cell: (run) => printable(shortId(run)) },
    { title: 'Started (UTC)', cell: ({ startedAt }) => moment(startedAt) },
    { title: 'State', cell: (run) => paint(toneOf(run), run.state) },
    { title: 'Time', cell: timeTaken, side: 'right' },
    { title: 'Read', cell: (run) => count(totalsOf(run).readRows), side: 'right' },
    { title: 'Changed', cell: (run) => count(totalsOf(run).changedRows), side: 'right' },
    ...(hasSeveralFiles ? [{ title: 'File', cell: ({ file }: RunRecord) => printable(file) }] : []),
  ];
  const cells = columns.map(({ title, cell, side }) => {
    const texts = [paint('quiet', title), ...runs.map(cell)];
    const most = widest(texts);
    return texts.map((text) => padded(text, most, side));
  });
  const outcomes = runs.map((run) => printable(run.cause ?? countByState(totalsOf(run).tables)));
  return [paint('quiet', 'Tables, or cause'), ...outcomes].map((last, i) => {
    const line = [...cells.map((column) => column[i]), ''].join('  ');
    return (line + (width === Infinity ? last : truncate(last, Math.max(width - widest([line]), 20)))).trimEnd();
  });
}

/** All that is known of one run. */
export function detailLines(run: RunRecord, paint: Paint): string[] {
  const { id, flow, file, startedAt, triggerDate, cause } = run;
  const scheduled = triggerDate === undefined ? '' : `, scheduled for ${triggerDate}`;
  return [
    ...[`Run ${id} of ${flow}`, `Started ${moment(startedAt)} UTC from ${file}${scheduled}`, ''].map(printable),
    ...finalLines(run, paint, { whole: true }),
    ...(cause === undefined ? [] : [paint(toneOf(run), printable(cause))]),
  ];
}
