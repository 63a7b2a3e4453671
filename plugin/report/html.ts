import type { ChunkFigures } from '../../runner/log/index.js';
import type { Execution, TaskRun } from '../run/record.js';

/** A task with more chunks than this shows only its slowest. */
const MOST_CHUNKS = 200;

class Markup {
  constructor(readonly text: string) {}
}

function escaped(value: unknown): string {
  if (value instanceof Markup) return value.text;
  if (Array.isArray(value)) return value.map(escaped).join('');
  const text = typeof value === 'string' || typeof value === 'number' ? String(value) : '';
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** Escapes every value that is put into the template, unless this function made it. */
function markup(parts: TemplateStringsArray, ...values: unknown[]): Markup {
  return new Markup(parts.reduce((page, part, i) => page + escaped(values[i - 1]) + part));
}

const STYLE = new Markup(`
:root { color-scheme: light dark; --line: #8884; --soft: #777; --SUCCESS: #1f8a4c; --WARNING: #b7791f; --FAILED: #d13438; --KILLED: #d13438; --SKIPPED: #888; }
body { font: 14px/1.45 system-ui, sans-serif; margin: 2rem auto; max-width: 76rem; padding: 0 1rem; }
h1 { font-size: 1.4rem; margin: 0; overflow-wrap: anywhere; }
dl { display: flex; flex-wrap: wrap; gap: 0.5rem 2.5rem; margin: 1.2rem 0; }
dt, small, .chunk { color: var(--soft); } dd { margin: 0; font-size: 1.25rem; }
table { border-collapse: collapse; width: 100%; }
th, td { padding: 0.35rem 0.6rem; text-align: left; } th { border-bottom: 2px solid var(--line); }
.task td { border-top: 1px solid var(--line); } .chunk td { font-size: 12px; padding-block: 0.1rem; }
td:first-child { overflow-wrap: anywhere; } .note td { overflow-wrap: anywhere; padding-top: 0; color: var(--state); }
.number { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums; }
.state { color: var(--state); font-weight: 600; } .timeline { width: 32%; }
.bar { background: var(--state); border-radius: 2px; height: 12px; min-width: 2px; } .chunk .bar { background: #3b82c4; height: 6px; }`);

const grouped = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const count = (value: unknown): string => (typeof value === 'number' ? grouped.format(value) : '');
const duration = (ms: number): string => (ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`);

function bar({ startedAt, endedAt }: Execution, from: number, to: number): Markup {
  const percent = (ms: number): number => Math.min(Math.max((ms / Math.max(endedAt - startedAt, 1)) * 100, 0), 100);
  const left = percent(from - startedAt);
  return markup`<div class="bar" style="margin-left:${left.toFixed(2)}%;width:${Math.min(percent(to - from), 100 - left).toFixed(2)}%"></div>`;
}

function chunkRow(execution: Execution, indent: number, { table, label, rows, endedAt, ms }: ChunkFigures): Markup {
  return markup`<tr class="chunk"><td colspan="2" style="padding-left:${indent}rem">${table}: ${label}</td>
<td class="number">${count(rows)}</td><td class="number">${count((rows * 1000) / Math.max(ms, 1))}</td>
<td class="number">${duration(ms)}</td><td>${bar(execution, endedAt - ms, endedAt)}</td></tr>`;
}

function taskRows(execution: Execution, run: TaskRun, depth: number): Markup {
  const { label, type, state, startedAt, endedAt, attempts, vars, chunks, error } = run;
  const indent = 0.6 + depth * 1.2;
  // A sharded task's warnings are those of one of its steps, and are shown there.
  const warnings = run.steps.length > 0 ? [] : [vars.warnings ?? []].flat();
  const ran = state !== 'SKIPPED';
  const slowest = new Set(chunks.toSorted((a, b) => b.ms - a.ms).slice(0, MOST_CHUNKS));
  const note = (text: unknown, tone: string): Markup =>
    markup`<tr class="note" style="--state:var(--${tone})"><td colspan="6" style="padding-left:${indent + 1.2}rem">${text}</td></tr>`;
  return markup`<tr class="task" style="--state:var(--${state})">
<td style="padding-left:${indent}rem">${label} <small>${type.split('.').at(-1)}${attempts > 1 ? `, ${attempts} attempts` : ''}</small></td>
<td class="state">${state}</td><td class="number">${count(vars.totalRows)}</td><td class="number">${count(vars.rowsPerSecond)}</td>
<td class="number">${ran ? duration(endedAt - startedAt) : ''}</td><td>${ran ? bar(execution, startedAt, endedAt) : ''}</td></tr>
${error ? note(error, 'FAILED') : ''}${warnings.map((warning) => note(warning, 'WARNING'))}
${chunks.filter((chunk) => slowest.has(chunk)).map((chunk) => chunkRow(execution, indent + 1.2, chunk))}
${chunks.length > MOST_CHUNKS ? note(`${count(chunks.length - MOST_CHUNKS)} quicker chunks are not shown.`, 'SKIPPED') : ''}
${[...run.steps, ...run.children].map((child) => taskRows(execution, child, depth + 1))}`;
}

function rowsLoadedBy(runs: TaskRun[]): number {
  return runs.reduce(
    (sum, { vars, children }) => sum + (vars.status === 'loaded' ? Number(vars.totalRows) : 0) + rowsLoadedBy(children),
    0,
  );
}

/** Writes the report as one page that has no script and fetches nothing. */
export function reportHtml(execution: Execution): string {
  const { id, flow, state, startedAt, endedAt, tasks } = execution;
  const rows = rowsLoadedBy(tasks);
  const figure = (name: string, value: unknown): Markup => markup`<div><dt>${name}</dt><dd>${value}</dd></div>`;
  return markup`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${flow}: ${state}</title><style>${STYLE}</style></head><body>
<h1>${flow}</h1><small>Execution ${id}, started ${new Date(startedAt).toISOString()}</small>
<dl>${figure('State', markup`<span class="state" style="--state:var(--${state})">${state}</span>`)}${figure('Time', duration(endedAt - startedAt))}
${figure('Rows loaded', count(rows))}${figure('Rows per second', count((rows * 1000) / Math.max(endedAt - startedAt, 1)))}</dl>
<table><thead><tr><th>Task</th><th>State</th><th class="number">Rows</th><th class="number">Rows/s</th><th class="number">Time</th>
<th class="timeline">Timeline</th></tr></thead><tbody>
${tasks.map((run) => taskRows(execution, run, 0))}
</tbody></table></body></html>
`.text;
}
