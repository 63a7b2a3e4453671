import { group, query, transferTask } from '../support.js';
import { type Case, failure, HOSTILE, post, refused, request, SECRET, shell, subflow } from './case.js';

const TEXT_INPUT = { inputs: [{ id: 'text', type: 'STRING' }] };

export const VALUES: Case[] = [
  {
    name: 'a load gives its outputs, also when it fails',
    database: `CREATE TABLE a AS SELECT n FROM generate_series(1, 50) n; CREATE TABLE b (n int);
      CREATE SCHEMA copies; CREATE TABLE copies.a (n int); CREATE TABLE copies.b (n int)`,
    flow: {
      tasks: [
        transferTask('one', { sourceTable: 'a', targetTable: 'b' }),
        post('loaded', '{{ outputs.one.vars.totalRows }} {{ outputs.one.vars.status }} {{ outputs.one.exitCode }}'),
        transferTask('many', { tables: ['a', 'absent'], targetSchema: 'copies' }),
      ],
      errors: [
        post('failed', '{{ outputs.many.vars.failedTables }} {{ outputs.many.exitCode != 0 }}'),
        request('alert', 'take/alert', { body: '{"cause": "{{ outputs.many.vars.error }}"}' }),
      ],
    },
    state: 'FAILED',
    tasks: { one: 'SUCCESS', many: 'FAILED' },
    async check({ calls, database, expect }) {
      expect(calls.slice(0, 2).map(({ body }) => body)).toEqual(['50 loaded 0', '["absent"] true']);
      expect(JSON.parse(calls[2].body).cause).toContain('absent');
      expect(await database.rows('SELECT (SELECT count(*) FROM b), count(*) FROM copies.a')).toEqual([['50', '50']]);
    },
  },
  {
    name: 'an alert gets the cause of the failure that ended the flow',
    database: '',
    flow: {
      tasks: [refused('optional', { allowFailure: true }), query('divide', 'SELECT 1/0')],
      errors: [
        request('alert', 'take/alert', {
          body: '{"task": "{{ errorLogs()[0].taskId }}", "cause": {{ errorLogs()[0].message | toJson }}}',
        }),
      ],
    },
    state: 'FAILED',
    check({ calls, expect }) {
      expect(JSON.parse(calls[1].body)).toEqual({ task: 'divide', cause: expect.stringContaining('division by zero') });
    },
  },
  {
    name: 'an alert gets the cause of a failure inside a loop',
    database: '',
    flow: {
      tasks: [group('ForEach', 'each', [query('divide', 'SELECT 1/{{ taskrun.value }}')], { values: [0] })],
      errors: [post('alert', '{{ errorLogs()[0].taskId }}: {{ errorLogs()[0].message }}')],
    },
    state: 'FAILED',
    check: ({ calls, expect }) => expect(calls[0].body).toMatch(/^divide: .*division by zero/),
  },
  {
    name: 'an alert gets the cause of a failure inside a subflow, and a value reaches that through a loop',
    inputs: { text: HOSTILE },
    subflows: {
      middle: { ...TEXT_INPUT, tasks: [subflow('deeper', 'inner', { inputs: { text: '{{ inputs.text }}' } })] },
      inner: {
        ...TEXT_INPUT,
        tasks: [
          group('ForEach', 'each', [post('said', '{{ taskrun.value }}')], { values: ['{{ inputs.text }}'] }),
          failure('enough', { errorMessage: 'only 2 orders' }),
        ],
        errors: [post('own')],
      },
    },
    flow: {
      ...TEXT_INPUT,
      tasks: [subflow('load', 'middle', { inputs: { text: '{{ inputs.text }}' } })],
      errors: [post('alert', '{{ errorLogs()[0].taskId }}: {{ errorLogs()[0].message }}')],
    },
    state: 'FAILED',
    heard: [`said: ${HOSTILE}`, 'own', 'alert: enough: only 2 orders'],
  },
  {
    name: 'a value stays text in each part of a request',
    inputs: { text: HOSTILE },
    flow: {
      ...TEXT_INPUT,
      tasks: [
        request('json', 'take/json?inline={{ inputs.text }}', {
          params: { apart: '{{ inputs.text }}' },
          headers: { 'X-Token': "{{ secret('TOKEN') }}" },
          body: '{"inside": "\\"{{ inputs.text }}\\"", "bare": {{ inputs.text }}, "filtered": {{ inputs.text | toJson }}}',
        }),
        request('form', 'refuse/form', {
          formData: { text: '{{ inputs.text }}', code: '{{ outputs.json.code }}' },
          options: { allowFailed: true, auth: { type: 'BASIC', username: 'etl', password: "{{ secret('TOKEN') }}" } },
        }),
        post('answer', '{{ outputs.form.code }} {{ outputs.form.body }}'),
      ],
    },
    state: 'SUCCESS',
    check({ calls: [json, form, answer], expect }) {
      expect(JSON.parse(json.body)).toEqual({ inside: `"${HOSTILE}"`, bare: HOSTILE, filtered: HOSTILE });
      expect(Object.fromEntries(json.query)).toEqual({ inline: HOSTILE, apart: HOSTILE });
      expect(json.headers).toMatchObject({
        'x-token': SECRET,
        'content-type': expect.stringMatching(/^application\/json/),
      });
      expect(Object.fromEntries(new URLSearchParams(form.body))).toEqual({ text: HOSTILE, code: '200' });
      expect(form.headers.authorization).toBe(`Basic ${Buffer.from(`etl:${SECRET}`).toString('base64')}`);
      expect(answer.body).toBe('500 out of order');
    },
  },
  {
    name: 'a value stays text in a command and its environment, and a failed command ends the script',
    inputs: { text: HOSTILE },
    flow: {
      ...TEXT_INPUT,
      tasks: [
        shell(
          'script',
          [
            'echo "the token is $TOKEN"',
            `hex=$(printf '%s|' "$TEXT" {{ inputs.text }} "{{ inputs.text }}" '{{ inputs.text }}' | od -An -v -tx1 | tr -d ' \\n')`,
            `printf '::{"outputs":{"hex":"%s"}}::\\n' "$hex"`,
          ],
          { env: { TEXT: '{{ inputs.text }}', TOKEN: "{{ secret('TOKEN') }}" } },
        ),
        post('printed', '{{ outputs.script.exitCode }} {{ outputs.script.vars.hex }}'),
        shell('breaks', ['(exit 3)', 'true']),
      ],
      errors: [post('alert', '{{ outputs.breaks.exitCode }}')],
    },
    state: 'FAILED',
    heard: [`printed: 0 ${Buffer.from(`${HOSTILE}|`.repeat(4)).toString('hex')}`, 'alert: 3'],
  },
];
