import { type ChunkRecord, type RunRecord, type TableRecord, type TaskRecord, totalsOf } from '../run/run-record.js';
import { type Markup, markup } from './markup.js';
import { figures, page, rowsCell, stateBadge } from './page.js';
import {
  count,
  countByState,
  duration,
  elapsed,
  kindOf,
  moment,
  ownCause,
  routeOf,
  type Timed,
  timeTaken,
  type Tone,
  toneOf,
} from './wording.js';

/** A table with more chunks than this shows only its slowest. */
const MOST_CHUNKS = 32;

const FIGURES = {
  readRows: 'Read',
  insertedRows: 'Inserted',
  updatedRows: 'Updated',
  deletedRows: 'Deleted',
  rejectedRows: 'Rejected',
} as const;

type Figures = Partial<Record<keyof typeof FIGURES, number>>;

/** The cells that end each row: its counts, its time and its bar. */
function measures(run: RunRecord, rows: Figures, timed: Timed): Markup {
  const percent = (ms: number): number => Math.min(Math.max((ms / Math.max(elapsed(run) ?? 0, 1)) * 100, 0), 100);
  const ms = elapsed(timed);
  const left = percent((timed.startedAt ?? 0) - run.startedAt);
  const bar =
    ms !== undefined &&
    markup`<div class="bar" style="margin-left:${left.toFixed(2)}%;width:${Math.min(percent(ms), 100 - left).toFixed(2)}%"></div>`;
  const counts = Object.entries(FIGURES).map(([name, label]) =>
    rowsCell(rows[name as keyof Figures], label.toLowerCase()),
  );
  return markup`${counts}<td class="number">${timeTaken(timed)}</td><td class="timeline">${bar}</td>`;
}

function note(text: string | undefined, tone: Tone, depth: number): Markup | undefined {
  if (text === undefined) return undefined;
  return markup`<tr class="note ${tone}" style="--depth:${depth}"><td colspan="10"><p class="cause">${text}</p></td></tr>\n`;
}

/** A table that was read in one piece has no rows for chunks. */
function chunkRows(run: RunRecord, chunks: ChunkRecord[], depth: number): unknown[] {
  if (chunks.length < 2) return [];
  const slowest = new Set(chunks.toSorted((a, b) => b.ms - a.ms).slice(0, MOST_CHUNKS));
  const row = ({ label, rows, endedAt, ms }: ChunkRecord): Markup =>
    markup`<tr class="chunk busy" style="--depth:${depth}"><td colspan="3">${label}</td>
${measures(run, { readRows: rows }, { state: 'read', startedAt: endedAt - ms, endedAt })}</tr>\n`;
  const hidden = chunks.length - slowest.size;
  return [
    chunks.filter((chunk) => slowest.has(chunk)).map(row),
    hidden > 0 && note(`${count(hidden)} quicker chunks are not shown.`, 'quiet', depth),
  ];
}

function tableRows(run: RunRecord, table: TableRecord, depth: number): Markup {
  const { name, target, cause } = table;
  return markup`<tr class="table ${toneOf(table)}" style="--depth:${depth}">
<td class="name">${name}${target && markup` <small>→ ${target}</small>`}</td><td>${stateBadge(table)}</td><td class="word">${routeOf(table)}</td>
${measures(run, table, table)}</tr>\n${note(cause, toneOf(table), depth)}`;
}

function taskRows(run: RunRecord, task: TaskRecord, depth: number): Markup {
  const chunks = new Map(Object.entries(task.chunks ?? {}));
  const chunksOf = ({ target = '' }: TableRecord): ChunkRecord[] => chunks.get(target) ?? [];
  return markup`<tr class="task ${toneOf(task)}" style="--depth:${depth}">
<td class="name">${task.label} <small>${kindOf(task)}</small></td><td>${stateBadge(task)}</td><td></td>${measures(run, task, task)}</tr>
${[...task.earlierCauses, ...task.warnings].map((text) => note(text, 'warning', depth + 1))}${note(ownCause(task), toneOf(task), depth + 1)}
${task.tables.map((table) => [tableRows(run, table, depth + 1), chunkRows(run, chunksOf(table), depth + 2)])}
${task.tables.length === 0 && chunkRows(run, [...chunks.values()].flat(), depth + 1)}
${task.tasks.map((inner) => taskRows(run, inner, depth + 1))}`;
}

export function runPage(run: RunRecord): string {
  const { id, flow, state, startedAt, triggerDate, cause, tasks } = run;
  const { tables, readRows, changedRows, rejectedRows } = totalsOf(run);
  const ms = elapsed(run) ?? 0;
  const headings = [...Object.values(FIGURES), 'Time'].map((heading) => markup`<th class="number">${heading}</th>`);
  return page(
    `${flow}: ${state}`,
    markup`<h1>${flow} ${stateBadge(run)}</h1>
<small>Run ${id}, started ${moment(startedAt)} UTC${triggerDate && `, scheduled for ${triggerDate}`}</small>
${figures({
  Time: duration(ms),
  Tables: countByState(tables) || undefined,
  'Rows read': count(readRows),
  'Rows changed': count(changedRows),
  'Rows rejected': rejectedRows > 0 ? count(rejectedRows) : undefined,
  'Read per second': count((readRows * 1000) / Math.max(ms, 1)),
})}
${cause !== undefined && markup`<p class="cause ${toneOf(run)}" style="margin-bottom:1rem">${cause}</p>`}
<table><thead><tr><th>Task or table</th><th>State</th><th>Route</th>${headings}<th class="timeline">Timeline</th></tr></thead>
<tbody>${tasks.map((task) => taskRows(run, task, 0))}</tbody></table>`,
  );
}
