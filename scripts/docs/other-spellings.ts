import { COMMANDS } from '../../runner/cli/commands.js';
import { type JobField, fieldsOf, flagOf, shownFlag, shownName } from '../../runner/job/fields.js';
import { code, table } from './markdown.js';

/** The tool whose command line each command takes. The commands that are not listed borrow from these. */
const TOOLS = { transfer: 'FastTransfer', export: 'FastBCP', migrate: 'MigratorXpress', replicate: 'TwinCommit' };

const OWN_FLAGS = COMMANDS.flatMap(({ schema }) =>
  fieldsOf(schema).flatMap(([property, info]) => (info.inert ? [] : shownFlag(property, info))),
);

const otherFlags = ([, { aliases = [], short = '' }]: JobField): string[] => [
  ...aliases.map(flagOf).filter((flag) => !OWN_FLAGS.includes(flag)),
  ...[...short].map((letter) => `-${letter}`),
];

function toolSection(tool: string, command: string, fields: JobField[]): string[] {
  const rows = fields
    .filter((field) => !field[1].inert && otherFlags(field).length > 0)
    .map((field) => [otherFlags(field).map(code).join(', '), code(shownFlag(...field))]);
  const title = `### ${code(`rowferry ${command}`)}, for users of ${tool}`;
  return [title, table(['Accepted', "rowferry's spelling"], rows)];
}

function propertySection(): string[] {
  const renamed = COMMANDS.flatMap(({ schema }) => fieldsOf(schema)).filter(([, { name }]) => name);
  const rows = new Map(renamed.map((field) => [code(field[0]), code(shownName(...field))]));
  return ['### Flow properties', table(['Accepted', "rowferry's name"], [...rows])];
}

/** The tables of the spellings that are accepted but appear nowhere else in the manual. */
export function otherSpellings(): string {
  const tools = Object.entries(TOOLS).flatMap(([command, tool]) =>
    COMMANDS.filter(({ name }) => name === command).flatMap(({ schema }) =>
      toolSection(tool, command, fieldsOf(schema)),
    ),
  );
  return [...tools, ...propertySection()].join('\n\n');
}
