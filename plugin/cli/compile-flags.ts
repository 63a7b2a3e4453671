import type { Command } from 'commander';
import { Failure } from '../../runner/errors.js';

/** The flags of `compile` that have an effect only if another flag has a certain value. */
const NEEDS = [
  { flag: 'to', value: 'kestra', options: ['kestraVersion', 'native'] },
  {
    flag: 'to',
    value: 'airflow',
    options: ['operator', 'dockerConnId', 'kubernetesConnId', 'pool', 'queue', 'owner', 'onFailure', 'onSuccess'],
  },
  { flag: 'operator', value: 'kubernetes', options: ['kubernetesConnId'] },
];

/** Refuses a flag that would be ignored, since the compiled flow would not be the one that was asked for. */
export function refuseIgnoredFlags(command: Command): void {
  const given = command.options.filter((option) => command.getOptionValueSource(option.attributeName()) === 'cli');
  for (const { flag, value, options } of NEEDS) {
    const ignored = given.find((option) => options.includes(option.attributeName()));
    if (ignored && command.getOptionValue(flag) !== value)
      throw new Failure('USAGE', `${ignored.long} needs --${flag} ${value}. Give that, or leave ${ignored.long} out.`);
  }
}
