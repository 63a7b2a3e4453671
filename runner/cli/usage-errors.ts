import { Failure } from '../errors.js';
import {
  didYouMean,
  fieldsOf,
  findFlag,
  flagOf,
  type JobField,
  likelyMeant,
  shownFlag,
  splitFlag,
  withoutSeparators,
} from '../job/index.js';
import type { CliCommand } from './command.js';
import { COMMANDS, impliedCommand } from './commands.js';

/*
 * The errors for an argument that is no command, flag or value. The argument may be half of a password, so it is quoted
 * only where it cannot be one.
 */

/** The flag that does the same in a command which lacks this property. */
const COUNTERPARTS: Record<string, string> = {
  sourceTable: '--tables',
  includeTables: '--tables',
  nJobs: '--concurrency',
  target: '--fileoutput',
  query: '--sql',
  mergeKey: '--key',
};

export function unknownCommand(word: string): Failure {
  const names = [...COMMANDS.map(({ name }) => name), 'flow'];
  const meant = /^import$/i.test(word) ? ' To import files, give their path as --source.' : didYouMean(word, names);
  return new Failure('USAGE', `The first argument is no command.${meant} The commands are ${names.join(', ')}.`);
}

/** Someone who mistypes another tool's spelling is given that spelling, since it is what they meant to write. */
function nearestFlag({ schema }: CliCommand, typed: string): string | undefined {
  const flags = fieldsOf(schema).flatMap(([property, info]) =>
    info.inert ? [] : [shownFlag(property, info), ...(info.aliases ?? []).map(flagOf)],
  );
  const meant = typed.length > 4 ? likelyMeant(withoutSeparators(typed), flags.map(withoutSeparators)) : undefined;
  const spellings = flags.filter((flag) => withoutSeparators(flag) === meant);
  return spellings.find((flag) => flag.includes('_') === typed.includes('_')) ?? spellings.at(0);
}

/** The error for a flag that only other commands have. */
function otherCommandsFlag(command: CliCommand, typed: string): string | undefined {
  // The steps of a sharded run share the schema of a transfer, and are not listed again.
  const owners = COMMANDS.filter(
    ({ schema }, i) => findFlag(schema, typed) && COMMANDS.findIndex((other) => other.schema === schema) === i,
  );
  const found = typed.length > 2 && owners.length > 0 && findFlag(owners[0].schema, typed);
  if (!found) return undefined;
  const counterpart = COUNTERPARTS[found[0]];
  const advice =
    counterpart && findFlag(command.schema, counterpart)
      ? `Use ${counterpart}.`
      : `It is for ${owners.map(({ name }) => name).join(', ')}.`;
  return `${typed} is no flag of rowferry ${command.name}. ${advice}`;
}

function problemWith(command: CliCommand, argument: string, previous?: JobField): string {
  const { typed } = splitFlag(argument);
  const place = previous
    ? `The argument after ${previous[1].value ? 'the value of ' : ''}${shownFlag(...previous)}`
    : 'The first argument';
  if (typed === undefined) {
    if (!previous && command.actions)
      return `${place} is no action.${didYouMean(argument, command.actions)} Use one of ${command.actions.join(', ')}.`;
    return `${place} is no flag. Put a flag before each value, and quote a value that has spaces or a *.`;
  }
  const meant = nearestFlag(command, typed);
  const unknown = `${previous?.[1].secret ? place : typed} is no flag of rowferry ${command.name}.`;
  return otherCommandsFlag(command, typed) ?? (meant ? `${unknown} Did you mean ${meant}?` : unknown);
}

export function seeHelp(command: CliCommand): string {
  return command === impliedCommand([]) ? 'See rowferry --help.' : `See rowferry ${command.name} --help.`;
}

export function unknownArgument(command: CliCommand, argument: string, previous?: JobField): Failure {
  return new Failure('USAGE', `${problemWith(command, argument, previous)} ${seeHelp(command)}`);
}
