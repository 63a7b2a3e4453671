import { group, query } from '../support.js';
import { branch, type Case, failure, post, refused, request, slow, subflow, TWICE } from './case.js';

export const CONTROL: Case[] = [
  {
    name: 'a failure stops what follows it, and the handlers run from the inside out',
    flow: {
      tasks: [
        group('Sequential', 'steps', [refused('breaks'), post('next')], { errors: [post('inner')] }),
        post('later'),
      ],
      errors: [post('outer')],
      finally: [post('last')],
    },
    state: 'FAILED',
    tasks: { breaks: 'FAILED', next: 'NOT RUN', later: 'NOT RUN', last: 'SUCCESS' },
    heard: ['breaks', 'inner', 'outer', 'last'],
  },
  {
    name: "a flow's retry repeats each task, and the handlers wait for the last attempt",
    flow: {
      retry: TWICE,
      tasks: [request('recovers', 'flaky/recovers'), refused('breaks')],
      errors: [post('alert')],
    },
    state: 'FAILED',
    tasks: { recovers: 'SUCCESS', breaks: 'FAILED' },
    heard: ['recovers', 'recovers', 'breaks', 'breaks', 'alert'],
  },
  {
    name: 'an allowed failure, a false condition and a disabled task hold nothing up',
    flow: {
      tasks: [
        refused('optional', { allowFailure: true }),
        post('unwanted', undefined, { runIf: "{{ 'False' }}" }),
        post('off', undefined, { disabled: true }),
        post('goes_on'),
      ],
      errors: [post('alert')],
    },
    state: 'WARNING',
    tasks: { unwanted: 'NOT RUN', off: 'NOT RUN', goes_on: 'SUCCESS', alert: 'NOT RUN' },
    heard: ['optional', 'goes_on'],
  },
  {
    name: 'an allowed warning leaves the flow a success',
    flow: { tasks: [refused('optional', { allowFailure: true, allowWarning: true }), post('goes_on')] },
    state: 'SUCCESS',
    heard: ['optional', 'goes_on'],
  },
  {
    name: 'a warning that is allowed ends as a success',
    flow: {
      tasks: [
        group('ForEach', 'each', [refused('optional', { allowFailure: true })], { values: ['a'], allowWarning: true }),
      ],
    },
    state: 'SUCCESS',
    heard: ['optional'],
  },
  {
    name: 'a task that is past its timeout fails',
    flow: { tasks: [request('waits', 'hang/waits', { timeout: 'PT2S' })], errors: [post('alert')] },
    state: 'FAILED',
    tasks: { waits: 'FAILED' },
    heard: ['alert'],
  },
  {
    name: 'the sibling of a failed task commits before finally',
    database: 'CREATE TABLE loaded (n int)',
    flow: {
      tasks: [
        group('Parallel', 'both', [failure('breaks'), query('loads', 'INSERT INTO loaded SELECT 1 FROM pg_sleep(3)')]),
      ],
      finally: [query('count', 'SELECT count(*) AS n FROM loaded'), post('last', '{{ outputs.count.vars.row.n }}')],
    },
    state: 'FAILED',
    tasks: { loads: 'SUCCESS' },
    heard: ['last: 1'],
  },
  {
    name: 'a Parallel starts its waiting tasks after a failure',
    flow: {
      tasks: [group('Parallel', 'one_by_one', [refused('a'), refused('b')], { concurrent: 1 }), post('later')],
    },
    state: 'FAILED',
    heard: [['a', 'b']],
  },
  {
    name: 'in a Dag, a failure holds up only what depends on it',
    flow: {
      tasks: [
        group('Dag', 'graph', [
          { task: refused('breaks') },
          { task: post('dependant'), dependsOn: ['breaks'] },
          { task: post('indirect'), dependsOn: ['dependant', 'running'] },
          { task: slow('running') },
          { task: post('independent'), dependsOn: ['running'] },
        ]),
      ],
      errors: [post('alert')],
    },
    state: 'FAILED',
    tasks: { dependant: 'NOT RUN', indirect: 'NOT RUN', independent: 'SUCCESS' },
    heard: ['breaks', 'running', 'independent', 'alert'],
  },
  {
    name: 'a loop goes in order, and starts no iteration after a failure',
    flow: {
      tasks: [
        group(
          'ForEach',
          'each',
          [request('call', '{{ taskrun.value }}/call', { params: { at: '{{ taskrun.value }}' } })],
          { values: ['take', 'refuse', 'never'] },
        ),
      ],
    },
    state: 'FAILED',
    check: ({ calls, expect }) => expect(calls.map(({ query }) => query.get('at'))).toEqual(['take', 'refuse']),
  },
  {
    name: 'a loop without a limit waits for the iterations that are running',
    flow: {
      tasks: [
        group('ForEach', 'each', [request('call', '{{ taskrun.value }}/{{ taskrun.value }}')], {
          values: ['slow', 'refuse'],
          concurrencyLimit: 0,
        }),
      ],
      finally: [post('last')],
    },
    state: 'FAILED',
    heard: ['refuse', 'slow', 'last'],
  },
  {
    name: 'side by side, no iteration starts after a failure, and the handlers of the loop run once',
    flow: {
      tasks: [
        group('ForEach', 'each', [request('call', '{{ taskrun.value }}/{{ taskrun.value }}')], {
          values: ['slow', 'refuse', 'never'],
          concurrencyLimit: 2,
          errors: [post('alert')],
          finally: [post('last')],
        }),
      ],
    },
    state: 'FAILED',
    heard: ['refuse', 'slow', 'alert', 'last'],
  },
  {
    name: "one iteration's failure holds up nothing in the Dag of another",
    flow: {
      tasks: [
        group(
          'ForEach',
          'each',
          [
            group('Dag', 'graph', [
              { task: request('call', '{{ taskrun.value }}/{{ taskrun.value }}') },
              { task: post('dependant', '{{ taskrun.value }}'), dependsOn: ['call'] },
            ]),
          ],
          { values: ['slow', 'refuse'], concurrencyLimit: 0 },
        ),
      ],
    },
    state: 'FAILED',
    heard: ['refuse', 'slow', 'dependant: slow'],
  },
  {
    name: 'a loop passes on an allowed failure, and its value reaches into a branch and an inner loop',
    flow: {
      tasks: [
        group('ForEach', 'unwanted', [post('never')], { values: ['a'], runIf: "{{ flow.id == 'other' }}" }),
        group(
          'ForEach',
          'each',
          [
            branch('some', {
              condition: "{{ taskrun.value == 'b' }}",
              then: [refused('optional', { allowFailure: true }), post('outer', '{{ taskrun.value }}')],
            }),
            group('ForEach', 'inner', [post('value', '{{ taskrun.value }}')], {
              values: ['{{ taskrun.value }}1', true],
            }),
          ],
          { values: ['a', 'b'] },
        ),
      ],
    },
    state: 'WARNING',
    heard: ['value: a1', 'value: true', 'optional', 'outer: b', 'value: b1', 'value: true'],
  },
  {
    name: 'a task in a Dag is retried while its sibling goes on, and a disabled one holds nothing up',
    flow: {
      retry: TWICE,
      tasks: [
        group('Dag', 'graph', [
          { task: post('off', undefined, { disabled: true }) },
          {
            task: group('Sequential', 'steps', [post('first'), request('recovers', 'flaky/recovers')]),
            dependsOn: ['off'],
          },
          { task: slow('running') },
          { task: post('joins'), dependsOn: ['steps', 'running'] },
        ]),
      ],
    },
    state: 'SUCCESS',
    heard: [['first', 'recovers', 'recovers', 'running'], 'joins'],
  },
  {
    name: 'a failed handler stops the handlers after it, once it has had its retry',
    flow: {
      tasks: [failure('breaks')],
      errors: [refused('alert', { retry: TWICE }), post('second')],
      finally: [post('last')],
    },
    state: 'FAILED',
    heard: ['alert', 'alert', 'last'],
  },
  {
    name: 'a failure in finally fails its group, without starting the errors of that group',
    flow: {
      tasks: [
        group('Sequential', 'steps', [post('works')], {
          errors: [post('inner')],
          finally: [refused('tidy'), post('more')],
        }),
        post('later'),
      ],
      errors: [post('outer')],
    },
    state: 'FAILED',
    heard: ['works', 'tidy', 'outer'],
  },
  {
    name: "a failure in the flow's finally fails the flow",
    flow: { tasks: [post('works')], errors: [post('alert')], finally: [refused('tidy')] },
    state: 'FAILED',
    heard: ['works', 'tidy'],
  },
  {
    name: 'a group that is past its timeout fails',
    flow: {
      tasks: [group('Sequential', 'steps', [request('waits', 'hang/waits')], { timeout: 'PT2S' }), post('later')],
    },
    state: 'FAILED',
    heard: [],
    refusedBy: { kestra: 'ignores the "timeout" of a Sequential', airflow: 'a timeout on a group' },
  },
  {
    name: 'If takes one branch, and Fail fails only on its condition',
    inputs: { rows: '0' },
    flow: {
      inputs: [{ id: 'rows', type: 'INT' }],
      tasks: [
        branch('any', { condition: '{{ inputs.rows > 0 }}', then: [post('some')], else: [post('none')] }),
        failure('negative', { condition: '{{ inputs.rows < 0 }}' }),
        branch('empty', {
          condition: '{{ not outputs.any.evaluationResult }}',
          then: [failure('stop', { errorMessage: 'only {{ inputs.rows }} rows came' })],
        }),
      ],
      errors: [post('alert', '{{ errorLogs()[0].taskId }}: {{ errorLogs()[0].message }}')],
    },
    state: 'FAILED',
    tasks: { some: 'NOT RUN', none: 'SUCCESS', negative: 'SUCCESS', stop: 'FAILED' },
    heard: ['none', 'alert: stop: only 0 rows came'],
  },
  {
    name: 'a subflow gets typed inputs, and passes on its failure unless told not to',
    subflows: {
      child: {
        inputs: [
          { id: 'n', type: 'INT' },
          { id: 'manner', type: 'STRING', defaults: 'refuse' },
        ],
        tasks: [request('call', '{{ inputs.manner }}/call', { body: '{"n": {{ inputs.n }}}' })],
      },
    },
    flow: {
      retry: TWICE,
      tasks: [
        subflow('tolerated', 'child', { inputs: { n: '{{ 1 }}' }, transmitFailed: false }),
        post('between', '{{ outputs.tolerated.state }}'),
        subflow('fatal', 'child', { inputs: { n: 2 } }),
        post('later'),
      ],
    },
    state: 'FAILED',
    tasks: { tolerated: 'SUCCESS', fatal: 'FAILED', later: 'NOT RUN' },
    heard: ['call: {"n": 1}', 'between: FAILED', 'call: {"n": 2}'],
  },
];
