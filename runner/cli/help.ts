import { Command, Option } from 'commander';
import { fieldsOf, shownFlag } from '../job/index.js';
import type { CliCommand } from './command.js';

const SPELLING = `
A flag's name may have any letter case. Each flag can also be set by a variable:
ROWFERRY_ and the flag's name in capitals, such as ROWFERRY_TARGETPASSWORD.`;

export function showHelp({ name, about, schema, afterHelp }: CliCommand): void {
  const command = new Command(`rowferry ${name}`).description(about).helpOption('-h, --help', 'show this text');
  for (const [property, info] of fieldsOf(schema).filter(([, { inert }]) => !inert)) {
    const { value, group = 'Options' } = info;
    const flags = `${shownFlag(property, info)}${value ? ` <${value}>` : ''}`;
    command.addOption(new Option(flags, info.about).helpGroup(`${group}:`));
  }
  command.addHelpText('after', `${SPELLING}\n${afterHelp}`).outputHelp();
}
