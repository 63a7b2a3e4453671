import { type RunRecord, totalsOf } from '../run/run-record.js';
import { type Markup, markup } from './markup.js';
import { figures, page, rowsCell, stateBadge } from './page.js';
import {
  count,
  countByState,
  duration,
  elapsed,
  moment,
  plural,
  shortId,
  timeTaken,
  type Tone,
  toneOf,
} from './wording.js';

interface Chart {
  title: string;
  valueOf: (run: RunRecord) => number;
  toneOf: (run: RunRecord) => Tone;
  format: (value: number) => string;
}

/** Rows read and rows changed have a chart each, since a merge changes too few of its rows to show on one scale. */
const CHARTS: Chart[] = [
  { title: 'Duration', valueOf: (run) => elapsed(run) ?? 0, toneOf, format: duration },
  { title: 'Rows read', valueOf: (run) => totalsOf(run).readRows, toneOf: () => 'busy', format: count },
  { title: 'Rows changed', valueOf: (run) => totalsOf(run).changedRows, toneOf: () => 'busy', format: count },
];

/** Draws one bar for each run, from the oldest to the newest. */
function chart({ title, valueOf, toneOf, format }: Chart, runs: RunRecord[]): Markup {
  const values = runs.map(valueOf);
  const top = values.reduce((most, value) => Math.max(most, value), 1);
  const bars = runs.map((run, i) => {
    const about = `${moment(run.startedAt)}, ${run.state}: ${format(values[i])}`;
    const bar = markup`<i class="${values[i] > 0 ? toneOf(run) : 'quiet'}" style="height:${((values[i] / top) * 100).toFixed(1)}%"></i>`;
    return markup`<div title="${about}">${bar}</div>`;
  });
  const ends = [...new Set([runs[0], runs.at(-1)!])].map(({ startedAt }) => moment(startedAt, 'yyyy-MM-dd HH:mm'));
  return markup`<h2>${title}</h2><figure class="chart" role="img" aria-label="${title} of each run. The table below has the figures.">
<div class="scale"><span>${format(top)}</span><span>${top > 3 && format(top / 2)}</span><span>0</span></div><div class="plot">${bars}</div>
<div class="dates">${ends.map((date) => markup`<span>${date}</span>`)}</div></figure>\n`;
}

function runRows(run: RunRecord): Markup {
  const { tables, readRows, changedRows, rejectedRows } = totalsOf(run);
  return markup`<tr class="run"><td class="name">${moment(run.startedAt)}</td><td>${stateBadge(run)}</td>
<td class="word"><small>${shortId(run)}</small></td><td>${countByState(tables)}</td>
${rowsCell(readRows, 'read')}${rowsCell(changedRows, 'changed')}${rowsCell(rejectedRows || undefined, 'rejected')}<td class="number">${timeTaken(run)}</td></tr>
${run.cause !== undefined && markup`<tr class="note ${toneOf(run)}"><td colspan="8"><p class="cause">${run.cause}</p></td></tr>`}`;
}

/** `runs` has the newest first. */
export function historyPage(flow: string, runs: RunRecord[]): string {
  const title = `${flow}: history`;
  if (runs.length === 0) return page(title, markup`<h1>${flow}</h1><p>No run is kept.</p>`);
  const successes = runs.filter(({ state }) => state === 'SUCCESS' || state === 'WARNING');
  const times = successes.map((run) => elapsed(run) ?? 0).sort((a, b) => a - b);
  const headings = ['Read', 'Changed', 'Rejected', 'Time'].map((heading) => markup`<th class="number">${heading}</th>`);
  return page(
    title,
    markup`<h1>${flow}</h1><small>${plural(runs.length, 'run')}: ${countByState(runs)}. Times are in UTC.</small>
${figures({
  'Last run': stateBadge(runs[0]),
  'Last success': successes.length > 0 ? moment(successes[0].startedAt, 'd MMM HH:mm') : 'None',
  Succeeded: `${count(successes.length)} of ${count(runs.length)}`,
  'Median success':
    times.length > 0 ? duration((times[(times.length - 1) >> 1] + times[times.length >> 1]) / 2) : undefined,
})}
${CHARTS.map((one) => chart(one, runs.toReversed()))}
<h2>Runs</h2><table><thead><tr><th>Started</th><th>State</th><th>Run</th><th>Tables</th>${headings}</tr></thead>
<tbody>${runs.map(runRows)}</tbody></table>`,
  );
}
