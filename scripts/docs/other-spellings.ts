import { COMMANDS } from '../../runner/cli/commands.js';
import { type JobField, fieldsOf, flagOf, shownFlag, shownName } from '../../runner/job/fields.js';
import { code, table } from './markdown.js';

/** Whose spellings each command takes. */
const ORIGINS = {
  transfer: "Most of these are FastTransfer's. The steps of a sharded run take them too.",
  export: "These are FastBCP's.",
  migrate: "Most of these are MigratorXpress's.",
  diff: "These are FastTransfer's and MigratorXpress's.",
  replicate: "These are FastTransfer's and MigratorXpress's, and the names of two of TwinCommit's settings.",
};

const OWN_FLAGS = COMMANDS.flatMap(({ schema }) =>
  fieldsOf(schema).flatMap(([property, info]) => (info.inert ? [] : shownFlag(property, info))),
);

const otherFlags = ([, { aliases = [], short = '' }]: JobField): string[] => [
  ...aliases.map(flagOf).filter((flag) => !OWN_FLAGS.includes(flag)),
  ...[...short].map((letter) => `-${letter}`),
];

function commandSection(origin: string, command: string, fields: JobField[]): string[] {
  const rows = fields
    .filter((field) => !field[1].inert && otherFlags(field).length > 0)
    .map((field) => [otherFlags(field).map(code).join(', '), code(shownFlag(...field))]);
  return [`### ${code(`rowferry ${command}`)}`, origin, table(['Accepted', "rowferry's spelling"], rows)];
}

function propertySection(): string[] {
  const renamed = COMMANDS.flatMap(({ schema }) => fieldsOf(schema)).filter(([, { name }]) => name);
  const rows = new Map(renamed.map((field) => [code(field[0]), code(shownName(...field))]));
  return ['### Flow properties', table(['Accepted', "rowferry's name"], [...rows])];
}

/** The tables of the spellings that are accepted but appear nowhere else in the manual. */
export function otherSpellings(): string {
  const commands = Object.entries(ORIGINS).flatMap(([command, origin]) =>
    COMMANDS.filter(({ name }) => name === command).flatMap(({ schema }) =>
      commandSection(origin, command, fieldsOf(schema)),
    ),
  );
  return [...commands, ...propertySection()].join('\n\n');
}
