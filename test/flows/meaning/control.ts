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
