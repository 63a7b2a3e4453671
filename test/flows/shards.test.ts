import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { freshDatabase, postgres } from '../support/index.js';
import {
  besideFlow,
  between,
  flowFile,
  group,
  outputsOf,
  runFlow,
  say,
  said,
  show,
  states,
  transferTask,
} from './support.js';

const RETRY = { type: 'constant', interval: 'PT0.01S', maxAttempts: 2 };

test('a sharded task ends as its publishing does, or as the step that fails', async () => {
  const source = await freshDatabase(
    postgres,
    `CREATE TABLE t (id int PRIMARY KEY, note text);
    INSERT INTO t SELECT n, CASE n WHEN 80 THEN 'too long' ELSE 'ok' END FROM generate_series(1, 80) n`,
  );
  const target = await freshDatabase(
    postgres,
    'CREATE TABLE t (id int, note varchar(2)); CREATE TABLE strict (LIKE t); CREATE TABLE kept (id int)',
  );
  const resumable = transferTask('kept', { resumable: true, columns: ['id'], targetTable: 'kept', retry: RETRY });
  const file = flowFile({
    ...between(source, target, { sourceTable: 't', degree: 1 }),
    inputs: [{ id: 'shards', type: 'INT', defaults: 2 }],
    tasks: [
      transferTask('never', { shards: 2, runIf: 'false' }),
      transferTask('wide', { shards: '{{ inputs.shards }}', maxErrors: 1, rejects: 'bad/rows.jsonl', retry: RETRY }),
      show('wide'),
      group('ForEach', 'each', [resumable, say('id', '{{ outputs.kept[taskrun.value].vars.runId }}')], {
        values: ['one', 'two'],
      }),
      transferTask('strict', { shards: 2, targetTable: 'strict', retry: RETRY }),
    ],
    errors: [show('strict')],
  });
  const report = besideFlow(file, 'report.html');
  const run = (await runFlow(file, ['--report', report])).expectExit(1);

  expect(await target.checksum('t', ['id', 'note'])).toBe(await source.checksum('t WHERE id < 80', ['id', 'note']));
  expect(JSON.parse(readFileSync(besideFlow(file, 'bad/rows.jsonl'), 'utf8')).row.id).toBe('80');
  const execution = run.field('Execution');
  expect(outputsOf(run, 'wide').vars).toMatchObject({ runId: `${execution}/wide`, totalRows: 79, rejectedRows: 1 });

  expect(await target.count('kept')).toBe(160);
  const runIds = said(run).filter((text) => text.startsWith(`${execution}/kept/`));
  expect(new Set(runIds).size).toBe(2);
  expect(runIds.join()).not.toMatch(/one|two/);

  expect(await target.count('strict')).toBe(0);
  expect(
    Object.entries(states(run))
      .filter(([label]) => /^(strict|never)/.test(label))
      .sort(),
  ).toEqual([
    ['never', 'SKIPPED'],
    ['strict', 'FAILED'],
    ['strict/plan', 'SUCCESS'],
    ['strict/shard 0', 'SUCCESS'],
    ['strict/shard 1', 'FAILED'],
  ]);
  expect(outputsOf(run, 'strict')).toMatchObject({ exitCode: 1, vars: { error: expect.stringContaining('note') } });
  expect(run.error).toMatch(/^Task strict failed: In shard 1: .*add --only strict$/);

  const page = readFileSync(report, 'utf8');
  expect(page).toContain('strict/shard 1 <small>Transfer, 2 attempts');
  expect(page).toContain('<dt>Rows changed</dt><dd>239</dd>');
  expect(page).toContain('class="chunk ');
});
