import type { Result } from './race.js';

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export const whole = (value: number) => Math.round(value).toLocaleString('en');
export const seconds = ({ samples }: Result) => median(samples.map((sample) => sample.seconds));
const secondsWithoutAnalyze = ({ samples }: Result) =>
  median(samples.map((sample) => sample.seconds - (sample.analyzeSeconds ?? 0)));
const hasAnalyze = ({ samples }: Result) => samples[0]?.analyzeSeconds !== undefined;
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
    ...(hasAnalyze(ours) ? [secondsWithoutAnalyze(result).toFixed(2)] : []),
    times.length > 1 ? `${Math.min(...times).toFixed(2)} to ${Math.max(...times).toFixed(2)}` : 'one run',
    rows ? whole(rows / seconds(result)) : '',
    cpuSeconds(result).toFixed(2),
    rows && cpuSeconds(result) > 0 ? whole(rows / cpuSeconds(result)) : '',
    whole(peak(result)),
  ];
  if (result === ours || ours.problem) return row;
  const ratio = seconds(ours) / seconds(result);
  return [...row, ratio.toFixed(2), goal ? verdict(`at most ${goal.toFixed(2)}`, ratio <= goal) : ''];
}

/** One section of Markdown. The first result is rowferry's. */
export function raceTable(title: string, rows: number | undefined, results: Result[]): string {
  const [ours] = results;
  const header = [
    ...['Contender', 'Median, s', ...(hasAnalyze(ours) ? ['Without ANALYZE, s'] : []), 'Range, s', 'Rows/s'],
    ...['CPU, s', 'Rows per CPU-second', 'Peak, MB', 'First time / this', 'Goal'],
  ];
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

function overviewCell(result: Result, ours: Result, timeOf: typeof seconds): string {
  if (result.problem || ours.problem) return 'Fails';
  if (result.stoppedAfter) return `Over ${result.stoppedAfter} s`;
  const ratio = timeOf(ours) / timeOf(result);
  const text = `${timeOf(result).toFixed(2)} s (${ratio.toFixed(2)})${result.samples.length < ours.samples.length ? '†' : ''}`;
  return ratio > result.goal! ? `**${text}**` : text;
}

function overviewTable(title: string, heats: Heat[], timeOf: typeof seconds): string {
  const peerNames = heats[0].results.slice(1).map(({ name }) => name);
  const header = ['Load', 'Rows', 'rowferry', 'Its CPU, s', 'Its peak, MB', ...peerNames];
  const lines = heats.map(({ title, rows, results: [ours, ...peers] }) => [
    title,
    whole(rows),
    ours.problem ? 'Fails' : `${timeOf(ours).toFixed(2)} s`,
    cpuSeconds(ours).toFixed(2),
    whole(peak(ours)),
    ...peers.map((peer) => overviewCell(peer, ours, timeOf)),
  ]);
  return `\n### ${title}\n\n${markdownTable([header, ...lines])}`;
}

/** A line for each race. A peer's time comes with the ratio, is bold at a missed goal, and has a dagger after one run. */
export function overview(title: string, heats: Heat[]): string {
  const tables = [overviewTable(title, heats, seconds)];
  if (heats.some(({ results: [ours] }) => hasAnalyze(ours)))
    tables.push(overviewTable(`${title}, without ANALYZE`, heats, secondsWithoutAnalyze));
  return tables.join('\n');
}
