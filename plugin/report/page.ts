import { Markup, markup } from './markup.js';
import { count, toneOf } from './wording.js';

const STYLE = new Markup(`
:root { color-scheme: light dark; --page: #fff; --text: #1f2328; --soft: #59636e; --line: #d8dee4; --panel: #f6f8fa;
  --good: #1a7f37; --warning: #9a6700; --bad: #cf222e; --busy: #0969da; --quiet: #656d76; }
@media (prefers-color-scheme: dark) { :root { --page: #0d1117; --text: #e6edf3; --soft: #9da7b3; --line: #30363d; --panel: #161b22;
  --good: #3fb950; --warning: #d29922; --bad: #ff7b72; --busy: #58a6ff; --quiet: #8b949e; } }
.good { --tone: var(--good); } .warning { --tone: var(--warning); } .bad { --tone: var(--bad); }
.busy { --tone: var(--busy); } .quiet { --tone: var(--quiet); }
body { background: var(--page); color: var(--text); font: 14px/1.45 system-ui, sans-serif; margin: 1.5rem auto; max-width: 78rem;
  padding: 0 1.25rem; overflow-wrap: anywhere; }
h1 { font-size: 1.4rem; margin: 0; } h1 .state { font-size: 0.9rem; vertical-align: 0.2em; margin-left: 0.4rem; }
h2 { font-size: 1rem; margin: 1.5rem 0 0.6rem; }
small, dt, th, .chunk { color: var(--soft); font-weight: 400; } small { font-size: 12px; } td small { display: inline-block; }
dl { display: flex; flex-wrap: wrap; gap: 0.6rem; margin: 1rem 0; }
dl div { flex: auto; min-width: 6rem; background: var(--panel); border-radius: 6px; padding: 0.5rem 0.8rem; } dd { margin: 0; font-size: 1.3rem; }
.state { background: color-mix(in srgb, var(--tone) 13%, transparent); border-radius: 1em; color: var(--tone); font-size: 12px;
  font-weight: 600; padding: 0.15em 0.65em; white-space: nowrap; }
.cause { border-left: 3px solid var(--tone); background: color-mix(in srgb, var(--tone) 8%, transparent); margin: 0; padding: 0.3rem 0.6rem; }
table { border-collapse: collapse; width: 100%; } th, td { padding: 0.35rem 0.55rem; text-align: left; }
th { border-bottom: 1px solid var(--line); font-size: 12px; white-space: nowrap; }
td:first-child { padding-left: calc(0.55rem + var(--depth, 0) * 1.1rem); } .name { min-width: 15rem; }
.task, .run { border-top: 1px solid var(--line); } .task .name { font-weight: 600; }
.note td { font-size: 13px; padding-top: 0; } .chunk td { font-size: 12px; padding-block: 0.05rem; }
.number { text-align: right; font-variant-numeric: tabular-nums; } .number, .word { white-space: nowrap; } .zero { color: var(--soft); }
.timeline { width: 18%; } .bar { background: var(--tone); border-radius: 2px; height: 10px; min-width: 2px; }
.table .bar { height: 6px; } .chunk .bar { height: 3px; }
.chart { display: grid; grid-template-columns: 5.5rem 1fr; gap: 0.2rem 0.5rem; color: var(--soft); font-size: 12px; margin: 0; }
.scale, .dates { display: flex; justify-content: space-between; white-space: nowrap; } .dates { grid-column: 2; }
.scale { flex-direction: column; text-align: right; line-height: 0; }
.plot { display: flex; height: 7rem; border-block: 1px solid var(--line); background: linear-gradient(var(--line) 0 0) center / 100% 1px no-repeat; }
.plot div { flex: 1; position: relative; } .plot div:hover { background: var(--panel); }
.plot i { position: absolute; inset: auto 12% 0; margin: auto; max-width: 2.5rem; min-width: 1px; min-height: 2px; background: var(--tone); }
@media (max-width: 58rem) { .timeline { display: none; } }
@media (max-width: 46rem) {
  body { padding: 0 0.75rem; } thead, td:empty { display: none; } table, tbody { display: block; }
  tr { display: flex; flex-wrap: wrap; gap: 0.1rem 0.8rem; padding: 0.35rem 0 0.35rem calc(var(--depth, 0) * 0.7rem); }
  tr.chunk { display: none; } td, td:first-child { padding: 0; } .name { flex: 1 1 55%; min-width: 0; } .note td { flex: 1; }
  td[data-label]::after { content: ' ' attr(data-label); color: var(--soft); }
}`);

export function stateBadge(thing: Parameters<typeof toneOf>[0]): Markup {
  return markup`<span class="state ${toneOf(thing)}">${thing.state}</span>`;
}

export function figures(byName: Record<string, unknown>): Markup {
  const given = Object.entries(byName).filter(([, value]) => value !== undefined);
  return markup`<dl>${given.map(([name, value]) => markup`<div><dt>${name}</dt><dd>${value}</dd></div>`)}</dl>`;
}

/** On a narrow screen there are no column headings, and the label follows the number. */
export function rowsCell(rows: number | undefined, label: string): Markup {
  return markup`<td class="number${rows === 0 ? ' zero' : ''}" data-label="${label}">${count(rows)}</td>`;
}

/** A whole page, which has no script and fetches nothing. */
export function page(title: string, body: Markup): string {
  return markup`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${title}</title><style>${STYLE}</style></head><body>
${body}
</body></html>
`.text;
}
