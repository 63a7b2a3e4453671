import { expect, test } from 'vitest';
import { formatLine, jsonInLine } from '../../runner/log/line.js';
import { parseLine, parseLog } from '../../runner/log/outputs.js';
import { AWKWARD } from '../flows/support.js';

const TIME = '2025-05-06T07:08:09.123Z';
const ours = (message: string, level = 'INFORMATION', target = 'dw.public.t') =>
  formatLine({ time: TIME, application: 'rowferry', runId: 'run-1', level, target, message });
/** With no application's name, a local time, and an orchestrator's own time in front. */
const theirs = (message: string, level = 'INFORMATION') =>
  `2025-05-06 07:08:09.1232025-05-06T09:08:09.123 +02:00 -|-  -|- run-2 -|- ${level} -|- dw.dbo.t -|- ${message}\r\n`;

const SUMMARY = [
  'Completed Load Query 0 for id between 1 and 40 : 40 rows x 3 columns in 15ms',
  'Total rows : 40',
  'Total columns : 3',
  'Total cells : 120',
  'Rows Throughput : 2000 rows/s',
  'Cells Throughput : 6000 cells/s',
  'Transfert time : Elapsed=20 ms',
  'Total time : Elapsed=310 ms',
  'Completed Load',
];
const FIGURES = { totalRows: 40, totalColumns: 3, totalCells: 120, rowsPerSecond: 2000, transferMs: 20, totalMs: 310 };
const CHUNK = { label: 'id between 1 and 40', rows: 40, ms: 15, endedAt: Date.parse(TIME) };

test("rowferry's log gives its outputs and chunks", () => {
  const own = [
    'Allowed round:a : b : 2 values',
    'Snapshot : shared',
    'Status : loaded',
    'Loaded tables : 1',
    `Failed tables : ${jsonInLine([AWKWARD])}`,
  ];
  const lines = [ours('Total rows : 1', 'WARNING'), ...[...own, ...SUMMARY].map((message) => ours(message))];
  expect(parseLog(lines.join('\n'))).toEqual({
    outputs: {
      ...FIGURES,
      runId: 'run-1',
      status: 'loaded',
      snapshot: 'shared',
      allowed: { 'round:a : b': 2 },
      loadedTables: 1,
      failedTables: [AWKWARD],
      warnings: ['Total rows : 1'],
    },
    chunks: [{ ...CHUNK, table: 'dw.public.t' }],
  });
});

test("FastTransfer's log gives the same", () => {
  const lines = ['Starting', 'Degree : -4', 'Source Database Version : A server\n\tof two lines', ...SUMMARY];
  expect(parseLog(`a banner\n${lines.map((message) => theirs(message)).join('')}`)).toEqual({
    outputs: { ...FIGURES, runId: 'run-2', warnings: [] },
    chunks: [{ ...CHUNK, table: 'dw.dbo.t' }],
  });
});

test.for(['ERROR', 'INFORMATION'])("FastTransfer's Message at level %s is the error", (level) => {
  const log =
    theirs('Fail Parallel Load', 'ERROR') + theirs('Message : a -|- b : c', level) + theirs('Failed Load', 'ERROR');
  expect(parseLog(log).outputs).toEqual({ runId: 'run-2', warnings: [], error: 'a -|- b : c' });
});

test('data cannot forge a line or a field', () => {
  const forged = `x\n${ours('Total rows : 99')}\r${ours('Total rows : 98')}`;
  const { outputs } = parseLog(
    [ours(`Message : ${forged}`, 'ERROR'), ours('hello', 'INFORMATION', 't -|- Total rows : 97')].join('\n'),
  );
  expect(Object.keys(outputs).sort()).toEqual(['error', 'runId', 'warnings']);
  expect(parseLine(ours('hello', 'DEBUG', AWKWARD))).toMatchObject({ time: TIME, level: 'DEBUG', message: 'hello' });
});

test('outputs stay small', () => {
  const long = 'x'.repeat(5000);
  const lines = [...Array(100).fill(ours(long, 'WARNING')), ...Array(100).fill(ours(SUMMARY[0])), ours(long, 'ERROR')];
  const { outputs, chunks } = parseLog(lines.join('\n'));
  expect([outputs.warnings.length, chunks.length]).toEqual([10, 100]);
  expect(JSON.stringify(outputs).length).toBeLessThan(8000);
});

test.for([
  '',
  'words',
  'a -|- b -|- c -|- d -|- e -|- f',
  `${TIME} -|- too -|- few`,
  ours('x').replace('-05-', '-13-'),
])('%j is no line of the log', (line) => {
  expect(parseLine(line)).toBeUndefined();
});
