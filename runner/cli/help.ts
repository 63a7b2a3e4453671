import { Command, Option } from 'commander';
import { fieldsOf, shownFlag } from '../job/fields.js';
import type { CliCommand } from './command.js';

const SPELLING = `
Letter case, - and _ do not count in a flag's name. Each flag defaults to
ROWFERRY_ and its name in capitals, such as ROWFERRY_TARGETPASSWORD.`;

export function showHelp({ name, about, schema, afterHelp }: CliCommand): void {
  const command = new Command(`rowferry ${name}`).description(about).helpOption('-h, --help', 'show this text');
  for (const [property, info] of fieldsOf(schema).filter(([, { inert }]) => !inert)) {
    const { short, value, group = 'Options' } = info;
    const flags = `${short ? `-${short[0]}, ` : ''}${shownFlag(property, info)}${value ? ` <${value}>` : ''}`;
    command.addOption(new Option(flags, info.about).helpGroup(`${group}:`));
  }
  command.addHelpText('after', `${SPELLING}\n${afterHelp}`).outputHelp();
}
