import { group } from '../support.js';
import { type Case, failure, post, refused, request, SECRET, shell, slow, subflow } from './case.js';

const NAMES = { inputs: [{ id: 'names', type: 'ARRAY' }] };
const call = request('call', '{{ taskrun.value }}/{{ taskrun.value }}');

export const GROUPS: Case[] = [
  {
    name: "a group's condition is evaluated once, before its tasks",
    flow: {
      tasks: [
        group('Sequential', 'never', [post('c')], { runIf: 'false', finally: [post('d')] }),
        group('Sequential', 'once', [refused('a')], {
          runIf: "{{ (errorLogs()[0].taskId ?? 'none') == 'none' }}",
          finally: [post('b')],
        }),
      ],
    },
    state: 'FAILED',
    heard: ['a', 'b'],
  },
  {
    name: 'a group allows a failure inside it, which only its own handlers hear of',
    flow: {
      tasks: [
        group('Sequential', 'optional', [failure('first'), post('next')], {
          allowFailure: true,
          errors: [post('inner', '{{ errorLogs()[0].taskId }}')],
        }),
        failure('second'),
      ],
      errors: [post('outer', '{{ errorLogs()[0].taskId }}')],
    },
    state: 'FAILED',
    heard: ['inner: first', 'outer: second'],
  },
  {
    name: 'a loop with a limit starts no iteration after a failure',
    flow: { tasks: [group('ForEach', 'each', [call], { values: ['slow', 'refuse', 'take'], concurrencyLimit: 2 })] },
    state: 'FAILED',
    heard: ['refuse', 'slow'],
  },
  {
    name: 'a Parallel with a limit gives a free place to the next task, whichever task has ended',
    flow: { tasks: [group('Parallel', 'two', [slow('waits'), post('quick'), refused('frees')], { concurrent: 2 })] },
    state: 'FAILED',
    heard: ['quick', 'frees', 'waits'],
  },
  {
    name: 'a loop over computed values goes in order, and stops at a failure',
    inputs: { names: '["take", "take", "refuse", "never"]' },
    subflows: { child: { inputs: [{ id: 'said', type: 'STRING' }], tasks: [post('then', '{{ inputs.said }}')] } },
    flow: {
      ...NAMES,
      tasks: [
        group(
          'ForEach',
          'each',
          [call, subflow('tell', 'child', { inputs: { said: '{{ outputs.call[taskrun.value].body }}' } })],
          { values: '{{ inputs.names }}' },
        ),
      ],
      errors: [post('alert', '{{ errorLogs()[0].taskId }}')],
    },
    state: 'FAILED',
    heard: ['take', 'then: thanks', 'refuse', 'alert: call'],
  },
  {
    name: 'a loop over no values holds nothing up, and one that is not reached does not run',
    inputs: { names: '[]' },
    flow: {
      ...NAMES,
      tasks: [
        group('ForEach', 'empty', [post('none')], { values: '{{ inputs.names }}' }),
        refused('breaks'),
        group('ForEach', 'late', [post('unreached')], { values: '["{{ flow.id }}"]' }),
      ],
      finally: [post('last')],
    },
    state: 'FAILED',
    heard: ['breaks', 'last'],
  },
  {
    name: 'an output that holds a secret reaches a later task as it is',
    flow: {
      tasks: [
        shell('script', ['printf \'::{"outputs":{"said":%s}}::\\n\' "$JSON"'], {
          env: { JSON: "{{ secret('TOKEN') | toJson }}" },
        }),
        post('later', '{{ outputs.script.vars.said }}'),
      ],
    },
    state: 'SUCCESS',
    heard: [`later: ${SECRET}`],
  },
];
