import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { type Flags, freshDatabase, postgres, transfer } from '../support/index.js';
import {
  AWKWARD,
  besideFlow,
  between,
  flowFile,
  group,
  outputsOf,
  query,
  runFlow,
  show,
  transferTask,
} from './support.js';

const TABLE = postgres.quote(AWKWARD);
const CELL = `${AWKWARD}\u2028\u0085é\n2024-01-01T00:00:00.000 +00:00 -|- x -|- x -|- INFORMATION -|- x -|- Total rows : 99\n`;

async function awkwardTables() {
  const source = await freshDatabase(
    postgres,
    `CREATE TABLE ${TABLE} (cell text); INSERT INTO ${TABLE} VALUES (${postgres.literal(CELL)})`,
  );
  // A server quotes the row that it refuses.
  return { source, target: await freshDatabase(postgres, "CREATE TABLE strict (cell text CHECK (cell = ''))") };
}

/** Split wherever any reader would. */
const linesOf = (text: string) => text.trimEnd().split(/[\r\n\u0085\u2028\u2029]/);

test('names, inputs and cells stay text in the log, the outputs and the report', async () => {
  const { source, target } = await awkwardTables();
  const file = flowFile({
    ...between(source, target),
    inputs: [{ id: 'table', type: 'STRING' }],
    tasks: [
      group('ForEach', 'loop', [transferTask('copy', { tables: ['{{ taskrun.value }}'], loadMode: 'Create' })], {
        values: ['{{ inputs.table }}'],
      }),
      transferTask('refused', { tables: [{ name: '{{ inputs.table }}', targetTable: 'strict' }], allowFailure: true }),
      query('read', 'SELECT cell FROM {{ vars.quoted }}'),
      ...['copy', 'refused', 'read'].map(show),
    ],
    variables: { quoted: TABLE },
  });
  const report = besideFlow(file, 'run.html');
  const run = (await runFlow(file, ['--input', `table=${AWKWARD}`, '--report', report])).expectExit(0);

  expect(await target.column(`SELECT cell FROM ${TABLE}`)).toEqual([CELL]);
  expect(linesOf(run.output)).toHaveLength(run.log.length);
  expect(outputsOf(run, 'copy')).toMatchObject({ [AWKWARD]: { vars: { totalRows: 1 } } });
  expect(outputsOf(run, 'refused')).toMatchObject({ exitCode: 41, vars: { failedTables: [AWKWARD], totalRows: 0 } });
  expect(outputsOf(run, 'refused').vars).not.toHaveProperty('x');
  expect(outputsOf(run, 'read').vars).toMatchObject({ totalRows: 1, row: { cell: CELL } });
  const page = readFileSync(report, 'utf8');
  expect(page).toContain('{{ 7 }} -|- &#60;b&#62;&#38;');
  expect(page).toMatch(/<dt>Rows changed<\/dt><dd>1<\/dd>[^]*class="table good"[^]*class="table bad"/);
  expect(page).not.toMatch(/<b>|<script|\b(src|href)=/);
});

describe('--logformat', () => {
  async function succeedAndFail(logformat: string) {
    const { source, target } = await awkwardTables();
    const run = (flags: Flags) => transfer(source, target, { sourcetable: AWKWARD, logformat, ...flags });
    const [good, bad, wrong] = await Promise.all([
      run({ loadmode: 'Create' }),
      run({ targettable: 'strict' }),
      run({ loadmode: 'Wrong' }),
    ]);
    expect(await target.count(TABLE)).toBe(1);
    return [good.expectExit(0), bad.expectExit(1), wrong.expectExit(2)].map(({ output }) => linesOf(output));
  }

  function expectOutputs([good, bad, wrong]: Record<string, unknown>[]): void {
    expect(good).toMatchObject({ totalRows: 1, totalColumns: 1, status: 'loaded', snapshot: 'single', warnings: [] });
    expect(good).not.toHaveProperty('error');
    expect(bad.error).toContain('strict');
    expect(bad).not.toHaveProperty('totalRows');
    expect(wrong.error).toContain('--loadmode takes one of');
  }

  test('kestra prints only ASCII frames, with levels, metrics and one frame of outputs, last', async () => {
    const runs = await succeedAndFail('kestra');
    for (const line of runs.flat()) expect(line).toMatch(/^::\{[ -~]*\}::$/);
    const frames = runs.map((lines) => lines.map((line) => JSON.parse(line.slice(2, -2))));
    for (const own of frames) expect(own.filter(({ outputs }) => outputs)).toEqual([own.at(-1)]);
    expectOutputs(frames.map((own) => own.at(-1).outputs));
    expect(frames[0].at(-2).metrics).toContainEqual({ name: 'rows', type: 'counter', value: 1, tags: {} });
    expect(new Set(frames[1].flatMap(({ logs }) => logs?.[0].level ?? []))).toEqual(new Set(['INFO', 'ERROR']));
  });

  test('airflow prints the text log, and then the outputs as one line of JSON', async () => {
    const runs = await succeedAndFail('airflow');
    expectOutputs(runs.map((lines) => JSON.parse(lines.pop()!)));
    for (const line of runs.flat()) expect(line.split(' -|- ')).toHaveLength(6);
  });
});
