import type { Result } from './race.js';

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export const whole = (value: number) => Math.round(value).toLocaleString('en');
export const seconds = ({ samples }: Result) => median(samples.map((sample) => sample.seconds));
export const cpuSeconds = ({ samples }: Result) => median(samples.map((sample) => sample.cpuSeconds));
export const peak = ({ samples }: Result) => Math.max(...samples.map((sample) => sample.peakMegabytes));
export const verdict = (goal: string, met: boolean) => `${goal}: ${met ? 'met' : 'MISSED'}`;

export function markdownTable([header, ...rows]: string[][]): string {
  const line = (row: string[]) => `| ${header.map((_, i) => (row[i] ?? '').replaceAll('|', '\\|')).join(' | ')} |`;
  return [line(header), `|${'---|'.repeat(header.length)}`, ...rows.map(line)].join('\n');
}

function contenderRow(result: Result, ours: Result, rows: number | undefined): string[] {
  const { name, goal, samples, problem, stoppedAfter } = result;
  if (problem || stoppedAfter) return [name, problem ? 'no result' : `over ${stoppedAfter}`];
  const times = samples.map((sample) => sample.seconds);
  const row = [
    name,
    seconds(result).toFixed(2),
    times.length > 1 ? `${Math.min(...times).toFixed(2)} to ${Math.max(...times).toFixed(2)}` : 'one run',
    rows ? whole(rows / seconds(result)) : '',
    cpuSeconds(result).toFixed(2),
    whole(peak(result)),
  ];
  if (result === ours || ours.problem) return row;
  const ratio = seconds(ours) / seconds(result);
  return [...row, ratio.toFixed(2), goal ? verdict(`at most ${goal.toFixed(2)}`, ratio <= goal) : ''];
}

/** One section of Markdown. The first result is rowferry's. */
export function raceTable(title: string, rows: number | undefined, results: Result[]): string {
  const [ours] = results;
  const header = ['Contender', 'Median, s', 'Range, s', 'Rows/s', 'CPU, s', 'Peak, MB', 'First time / this', 'Goal'];
  return [
    `\n## ${title}\n`,
    markdownTable([header, ...results.map((result) => contenderRow(result, ours, rows))]),
    '',
    ...results.filter((result) => result.problem).map((result) => `- ${result.name}: ${result.problem}`),
  ].join('\n');
}

export interface Heat {
  title: string;
  rows: number;
  results: Result[];
}

function overviewCell(result: Result, ours: Result): string {
  if (result.problem || ours.problem) return 'Fails';
  if (result.stoppedAfter) return `Over ${result.stoppedAfter} s`;
  const ratio = seconds(ours) / seconds(result);
  const text = `${seconds(result).toFixed(2)} s (${ratio.toFixed(2)})${result.samples.length < ours.samples.length ? '†' : ''}`;
  return ratio > result.goal! ? `**${text}**` : text;
}

/** A line for each race. A peer's time comes with the ratio, is bold at a missed goal, and has a dagger after one run. */
export function overview(title: string, heats: Heat[]): string {
  const [first, ...others] = heats[0].results;
  const analyzes = first.samples[0]?.analyzeSeconds !== undefined;
  const header = ['Load', 'Rows', 'rowferry', ...(analyzes ? ['Its ANALYZE, s'] : []), 'Its CPU, s', 'Its peak, MB'];
  const lines = heats.map(({ title, rows, results: [ours, ...peers] }) => [
    title,
    whole(rows),
    ours.problem ? 'Fails' : `${seconds(ours).toFixed(2)} s`,
    ...(analyzes ? [median(ours.samples.map((sample) => sample.analyzeSeconds!)).toFixed(2)] : []),
    cpuSeconds(ours).toFixed(2),
    whole(peak(ours)),
    ...peers.map((peer) => overviewCell(peer, ours)),
  ]);
  return `\n### ${title}\n\n${markdownTable([[...header, ...others.map(({ name }) => name)], ...lines])}`;
}
