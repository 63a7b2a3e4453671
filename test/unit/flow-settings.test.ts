import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { FlowDocument } from '../../plugin/flow/document.js';
import { readInput, resolveInputs } from '../../plugin/flow/inputs.js';
import { needsIdempotencyKey, settingsOf } from '../../plugin/flow/job-settings.js';
import type { Input, JobTask, Retry } from '../../plugin/flow/model.js';
import { readFlow } from '../../plugin/flow/read-flow.js';
import { loadSecrets } from '../../plugin/flow/secrets.js';
import type { TaskRun } from '../../plugin/run/task-run.js';
import { delayAfter } from '../../plugin/run/retry.js';
import { rerunAdvice } from '../../plugin/run/rerun-advice.js';
import { select } from '../../plugin/run/selection.js';
import { between, type Fields, folderWith, say, transferTask } from '../flows/support.js';

function flowOf(...tasks: Fields[]) {
  const flow = {
    id: 'f',
    namespace: 'n',
    inputs: [{ id: 'p', type: 'SECRET' }],
    ...between({ url: 'mysql://a/b' }, { url: 'mysql://c/d' }),
    tasks,
  };
  return readFlow(new FlowDocument('f.yaml', JSON.stringify(flow)));
}

const transferWith = (fields: Fields) => flowOf(transferTask('t', { tables: ['a'], ...fields })).tasks[0] as JobTask;

describe('retries', () => {
  const delays = (retry: Retry) => [1, 2, 3, 4].map((attempts) => delayAfter(retry, attempts, 0));

  test('count the first try, and grow up to a ceiling', () => {
    expect(delays({ type: 'constant', interval: 'PT1M', maxAttempts: 3 })).toEqual([
      60_000,
      60_000,
      undefined,
      undefined,
    ]);
    const exponential = { type: 'exponential', interval: 'PT1S', maxInterval: 'PT5S', maxAttempts: 9 } as const;
    expect(delays(exponential)).toEqual([1000, 2000, 4000, 5000]);
    expect(delays({ ...exponential, delayFactor: 1.5 })).toEqual([1000, 1500, 2250, 3375]);
  });

  test('at random stay between their bounds', () => {
    const drawn = delays({ type: 'random', minInterval: 'PT1S', maxInterval: 'PT2S', maxAttempts: 9 });
    expect(new Set(drawn.filter((delay) => delay! >= 1000 && delay! <= 2000)).size).toBe(4);
  });

  test('never start past maxDuration', () => {
    const retry = { type: 'constant', interval: 'PT1S', maxDuration: 'PT5S' } as const;
    expect([4000, 4001].map((elapsed) => delayAfter(retry, 50, elapsed))).toEqual([1000, undefined]);
  });

  test.for<[Fields, boolean]>([
    [{}, true],
    [{ loadMode: '{{ flow.id }}' }, true],
    [{ loadMode: 'Create', tables: [{ name: 'a', loadMode: 'Append' }] }, true],
    [{ loadMode: 'truncate' }, false],
    [{ idempotencyKey: 'own' }, false],
    [{ retry: null }, false],
  ])('of %j need an idempotency key: %s', ([fields, needed]) => {
    const retry = { type: 'constant', interval: 'PT1S', maxAttempts: 2 };
    expect(needsIdempotencyKey(transferWith({ retry, ...fields }))).toBe(needed);
  });
});

describe('inputs', () => {
  test.for<[Omit<Input, 'id'>, string, unknown, string]>([
    [{ type: 'INT', min: -5, max: 5 }, '-5', -5, '6'],
    [{ type: 'INT' }, '007', 7, '1 OR 1=1'],
    [{ type: 'FLOAT' }, '1.5', 1.5, '1,5'],
    [{ type: 'BOOL' }, 'False', false, 'maybe'],
    [{ type: 'DATE' }, '2024-02-29', '2024-02-29', '2023-02-29'],
    [{ type: 'DATETIME' }, '2024-02-29T10:00:00Z', '2024-02-29T10:00:00Z', '01/02/2024'],
    [{ type: 'SELECT', values: ['a', 'b'] }, 'a', 'a', 'c'],
    [{ type: 'MULTISELECT', values: ['a', 'b'] }, '["b"]', ['b'], '["a", "c"]'],
    [{ type: 'ARRAY' }, '[1, "2 3", 9007199254740993]', [1, '2 3', '9007199254740993'], '[01]'],
    [{ type: 'JSON' }, '{"a": 1.10}', { a: '1.10' }, '{a}'],
    [{ type: 'STRING', validator: 'a|\\d+' }, '12', '12', 'a\n1'],
  ])('%j takes %s', ([input, text, value, wrong]) => {
    expect(readInput({ id: 'x', ...input }, text)).toEqual(value);
    expect(() => readInput({ id: 'x', ...input }, wrong)).toThrow('The input "x" takes');
  });

  test('an unknown one is refused', () => {
    expect(() => resolveInputs([{ id: 'since', type: 'DATE' }], { sinse: '' })).toThrow('Did you mean "since"?');
  });
});

describe('secrets', () => {
  const SECRET = "{{ secret('P') }}";

  test.for([
    [`mysql://{{ secret('U') }}:${SECRET}@h/d`, "mysql://{{ secret('U') }}@h/d", SECRET],
    ['mysql://u:{{ inputs.p }}@h/d', 'mysql://u@h/d', '{{ inputs.p }}'],
    [`mysql://h/d?password=${SECRET}&user=u`, 'mysql://h/d?user=u', SECRET],
    [`Pwd=${SECRET};Host=h`, 'Host=h', SECRET],
    [`Host=h; Password='${SECRET}'`, 'Host=h;', SECRET],
    [`Host=h;SSL Password=${SECRET}`, `Host=h;SSL Password=${SECRET}`, undefined],
  ])('in %s are passed apart only as the password', ([written, source, password]) => {
    const settings = settingsOf(transferWith({ source: written }));
    expect([settings.source, settings.sourcePassword]).toEqual([source, password]);
  });

  async function fromEnvFile(content: string | Buffer, ...names: string[]) {
    const secretsFile = join(folderWith({ env: content }), 'env');
    return [...(await loadSecrets(names, { secretsFile })).values()];
  }

  test('are read from an env file as people save it', async () => {
    const content = `\uFEFFONE=a=b\r\n# note\r\n  \r\nexport TWO = "c # d" # note\r\nSECRET_THREE=w6k=\r  # ONE=old\n  # note\nFOUR='e\\n"'`;
    expect(await fromEnvFile(content, 'ONE', 'two', 'THREE', 'FOUR')).toEqual(['a=b', 'c # d', 'é', 'e\\n"']);
  });

  test('that would be misread are refused', async () => {
    await expect(fromEnvFile('SECRET_ONE=plain text!', 'ONE')).rejects.toThrow('SECRET_ONE is not base64');
    await expect(fromEnvFile(Buffer.from('ONE=é', 'latin1'), 'ONE')).rejects.toThrow('Save it as UTF-8');
    await expect(fromEnvFile('ONE=1', 'ONE', 'TWO', 'THREE')).rejects.toThrow('Missing secrets: TWO, THREE.');
  });
});

describe('--only', () => {
  const flow = flowOf(transferTask('load', { tables: ['*'] }), say('report'));
  const tablesOf = (...entries: string[]) => select(flow, entries).tablesOf(flow.tasks[0]);

  test('takes tables, with or without their task, unless the whole task is named', () => {
    expect(tablesOf('load:a:b', 'c')).toEqual(['a:b', 'c']);
    expect(tablesOf('load:a', 'load')).toBeUndefined();
  });

  test('refuses what would choose nothing', () => {
    expect(() => tablesOf()).toThrow('--only is empty');
    expect(() => tablesOf('report:a')).toThrow('has no "tables"');
    expect(() => select(flowOf(say('report')), ['reprot'])).toThrow('Did you mean "report"?');
  });

  const failed = (run: Partial<TaskRun>) => [
    { id: 'load', label: 'load', attempts: 1, hasTables: true, vars: { failedTables: ['a'] }, ...run } as TaskRun,
  ];

  test('is not advised for a loop, whose finished turns it would repeat', () => {
    expect(rerunAdvice(failed({}))).toContain('--only load:a');
    expect(rerunAdvice(failed({ label: 'load[2]' }))).toBe('');
  });

  test('is not advised for the failed tables of a migration, which it cannot choose', () => {
    expect(rerunAdvice(failed({ hasTables: false }))).toBe('');
    expect(rerunAdvice(failed({ hasTables: false, vars: {} }))).toMatch(/--only load$/);
  });
});
