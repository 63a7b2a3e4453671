import truncate from 'cli-truncate';
import {
  count,
  countByState,
  kindOf,
  ownCause,
  plural,
  routeOf,
  shortId,
  timeTaken,
  type Tone,
  toneOf,
} from '../report/wording.js';
import { isUnderWay, type RunRecord, type TableRecord, type TaskRecord, totalsOf } from '../run/run-record.js';
import { padded, type Paint, printable, widest } from './text.js';

/* Draws a run as one line for each task and table. */

const TIME_WIDTH = 7;
const WIDEST_NAME = 40;
/** A finished run shows this many lines of what went well. Whatever did not is always shown. */
const MOST_GOOD_LINES = 40;

interface Row {
  of: TaskRecord | TableRecord;
  depth: number;
  name: string;
  detail: string;
  cause?: string;
}

function tableDetail(table: TableRecord): string {
  const { state, readRows, estimatedRows, insertedRows, rejectedRows } = table;
  const share = estimatedRows && readRows ? ` (${Math.min(Math.floor((readRows * 100) / estimatedRows), 99)}%)` : '';
  const wroteAll = insertedRows === readRows && table.updatedRows === undefined && table.deletedRows === undefined;
  const changes = { inserted: insertedRows, updated: table.updatedRows, deleted: table.deletedRows };
  const changed = Object.entries({ ...changes, rejected: rejectedRows }).filter(([, rows]) => rows);
  const figures =
    readRows === undefined
      ? []
      : wroteAll || state === 'equal'
        ? [plural(readRows, 'row')]
        : [`${count(readRows)} read${share}`, ...changed.map(([change, rows]) => `${count(rows)} ${change}`)];
  if (state === 'loaded' && !wroteAll && changed.length === 0) figures.push('no changes');
  return [routeOf(table), figures.join(', ')].filter(Boolean).join(': ');
}

function rowsOf(tasks: TaskRecord[], depth = 0): Row[] {
  return tasks.flatMap((task): Row[] => [
    {
      of: task,
      depth,
      name: task.label,
      detail: kindOf(task) + (task.readRows === undefined ? '' : `, ${count(task.readRows)} read`),
      cause: ownCause(task),
    },
    ...task.tables.map((table) => ({
      of: table,
      depth: depth + 1,
      name: table.name,
      detail: tableDetail(table),
      cause: table.cause,
    })),
    ...rowsOf(task.tasks, depth + 1),
  ]);
}

const URGENCY: Tone[] = ['busy', 'bad', 'warning', 'good', 'quiet'];

/** Keeps what is running, then what went wrong, and then the latest of the rest. A row is kept with the tasks around it. */
function mostUrgent(rows: Row[], room: number): Row[] {
  const rank = ({ of }: Row): number => URGENCY.indexOf(toneOf(of));
  const around = new Map<Row, Row[]>();
  const path: Row[] = [];
  for (const row of rows) {
    path.splice(row.depth, Infinity, row);
    around.set(row, [...path]);
  }
  const kept = new Set<Row>();
  for (const row of rows.toSorted(
    (a, b) => rank(a) - rank(b) || a.depth - b.depth || (b.of.endedAt ?? 0) - (a.of.endedAt ?? 0),
  ))
    for (const one of around.get(row)!) if (kept.size < room) kept.add(one);
  return rows.filter((row) => kept.has(row));
}

/** Gives each row its name, state and time, in columns. */
function heads(rows: Row[], nameWidth: number, paint: Paint): string[] {
  const names = rows.map(({ depth, name }) => '  '.repeat(depth) + printable(name));
  const width = Math.min(widest(names), nameWidth);
  const stateWidth = widest(['RUNNING', ...rows.map(({ of }) => of.state)]);
  return rows.map(({ of }, i) =>
    [
      padded(names[i], width),
      padded(paint(toneOf(of), of.state), stateWidth),
      padded(timeTaken(of), TIME_WIDTH, 'right'),
    ].join('  '),
  );
}

const paintDetail = ({ of, detail }: Row, paint: Paint): string =>
  'label' in of ? paint('quiet', printable(detail)) : printable(detail);

function leftOut(rows: Row[], shown: Row[], paint: Paint): string[] {
  const kept = new Set(shown);
  const others = rows.filter((row) => !kept.has(row)).map(({ of }) => of);
  return others.length === 0 ? [] : [paint('quiet', `... and ${count(others.length)} more: ${countByState(others)}`)];
}

function summaryLine(run: RunRecord, paint: Paint): string {
  const { tables, readRows, changedRows, rejectedRows } = totalsOf(run);
  const rows = `${plural(readRows, 'row')} read, ${count(changedRows)} changed${rejectedRows > 0 ? `, ${count(rejectedRows)} rejected` : ''}`;
  return [
    `${paint(toneOf(run), run.state)} ${isUnderWay(run) ? 'for' : 'in'} ${timeTaken(run)}`,
    ...(tables.length > 0 ? [`${plural(tables.length, 'table')}: ${countByState(tables)}`, rows] : []),
  ].join('. ');
}

export const titleLine = (run: RunRecord, paint: Paint): string =>
  `${printable(run.flow)} ${paint('quiet', `run ${printable(shortId(run))}`)}`;

/** The lines of a run that is under way. They fit the terminal, since a line that scrolls away cannot be redrawn. */
export function liveLines(run: RunRecord, size: { columns: number; rows: number }, paint: Paint): string[] {
  const all = rowsOf(run.tasks);
  // The cursor and the summary each take a line, and the last column is left free so that no terminal wraps.
  const [room, columns] = [Math.max(size.rows - 2, 0), Math.max(size.columns - 1, 1)];
  // The state and the time take 20 columns. Long names give up some of the rest to the counts.
  const nameWidth = Math.max(Math.min(columns - 50, WIDEST_NAME), Math.min(columns - 20, 16), 4);
  const shown = all.length <= room ? all : mostUrgent(all, room - 1);
  const cut = shown.map((row) => ({
    ...row,
    name: truncate(printable(row.name), Math.max(nameWidth - 2 * row.depth, 1)),
  }));
  const lines = heads(cut, nameWidth, paint).map((head, i) => {
    const { cause, of } = shown[i];
    return `${head}  ${cause ? paint(toneOf(of) === 'busy' ? 'warning' : toneOf(of), printable(cause)) : paintDetail(shown[i], paint)}`;
  });
  return [...lines, ...(room > 0 ? leftOut(all, shown, paint) : []), summaryLine(run, paint)].map((line) =>
    truncate(line.trimEnd(), columns),
  );
}

/**
 * The lines that stay on the screen, with names and causes in full. A `whole` run has every row, and the warnings and
 * the failed attempts, which a live view has printed already.
 */
export function finalLines(run: RunRecord, paint: Paint, { whole = false } = {}): string[] {
  const all = rowsOf(run.tasks);
  const wrong = all.filter(({ of }) => ['bad', 'warning'].includes(toneOf(of))).length;
  const shown = whole ? all : mostUrgent(all, wrong + MOST_GOOD_LINES);
  const lines = heads(shown, WIDEST_NAME, paint).flatMap((head, i) => {
    const { of, depth, cause } = shown[i];
    const note = (tone: Tone, text: string): string => '  '.repeat(depth + 1) + paint(tone, printable(text));
    const notes = whole && 'label' in of ? [...of.earlierCauses, ...of.warnings] : [];
    return [
      `${head}  ${paintDetail(shown[i], paint)}`.trimEnd(),
      ...notes.map((text) => note('warning', text)),
      ...(cause ? [note(toneOf(of), cause)] : []),
    ];
  });
  return [...lines, ...leftOut(all, shown, paint), summaryLine(run, paint)];
}
