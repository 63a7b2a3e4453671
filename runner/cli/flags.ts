import { Failure } from '../errors.js';
import {
  fieldsOf,
  findFlag,
  flagOf,
  type JobField,
  type JobSchema,
  namesOf,
  shownFlag,
  splitFlag,
  takesValue,
  variableOf,
} from '../job/index.js';
import type { CliCommand, Invocation } from './command.js';
import { seeHelp, unknownArgument } from './usage-errors.js';

type Flags = Record<string, string | string[] | true>;

/**
 * Reads the command line into values by property. No parsing library lets one flag have three tools' spellings, so this
 * is done here.
 */
function readArguments(command: CliCommand, args: string[]): Flags {
  const { schema } = command;
  const given: Flags = {};
  const add = ([property, { repeatable }]: JobField, value: string | undefined): void => {
    const earlier = given[property];
    if (value === undefined) given[property] = true;
    else given[property] = repeatable ? [...(Array.isArray(earlier) ? earlier : []), value] : value;
  };
  let previous: JobField | undefined;
  for (let i = 0; i < args.length; i++) {
    const { typed, attached } = splitFlag(args[i]);
    if (!typed && previous?.[1].variadic) {
      add(previous, args[i]);
      continue;
    }
    const found = typed === undefined ? undefined : findFlag(schema, typed);
    if (!found) throw unknownArgument(command, args[i], previous);
    const [property, info] = found;
    const flag = shownFlag(property, info);
    const value = attached === undefined && takesValue(info, args[i + 1]) ? args[++i] : attached;
    if (info.value && value === undefined)
      throw new Failure('USAGE', `${flag} has no value. Write ${flag} <${info.value}>.`);
    // An unset shell variable leaves a flag without its value. The next flag, which might be --dry-run, must not be
    // taken for that value.
    const next = attached === undefined && value?.startsWith('--') && splitFlag(value).typed;
    if (next && findFlag(schema, next)) {
      throw new Failure(
        'USAGE',
        `${flag} has no value: another flag follows it. For a value like that, write ${flag}=VALUE.`,
      );
    }
    if (info.neverBlank && !info.repeatable && typeof given[property] === 'string')
      throw new Failure('USAGE', `${flag} is given twice. Give it once.`);
    add(found, value);
    previous = found;
  }
  return given;
}

/**
 * Finds the variable that sets each property which the command line leaves open. As in a flag, underscores are ignored.
 */
function variablesFor(schema: JobSchema, given: Flags, environment: NodeJS.ProcessEnv): [string, string][] {
  const ours = Object.keys(environment).filter((name) => name.startsWith(variableOf('')));
  const spellingsOf = (name: string): string[] => [
    variableOf(name),
    ...ours.filter((variable) => variable.replaceAll('_', '') === variableOf(name).replace('_', '')),
  ];
  const fields = fieldsOf(schema);
  const answered = fields.flatMap(([property, { answers }]) => (answers && property in given ? answers : []));
  return fields.flatMap(([property, info]): [string, string][] => {
    if (property in given || answered.includes(info.answers ?? '')) return [];
    const variable = namesOf(property, info)
      .flatMap(spellingsOf)
      .find((name) => (info.neverBlank ? environment[name] !== undefined : environment[name]));
    return variable ? [[property, variable]] : [];
  });
}

/** The values by property. The command line wins over the environment. */
export function readFlags(
  command: CliCommand,
  args: string[],
  environment: NodeJS.ProcessEnv,
): Record<string, unknown> {
  const given = readArguments(command, args);
  const defaults = variablesFor(command.schema, given, environment);
  return { ...Object.fromEntries(defaults.map(([property, name]) => [property, environment[name]])), ...given };
}

/**
 * Parses a command's flags. A usage error names each flag as the user spelled it, if that was another tool's spelling,
 * and says which variable supplied a flag that is not on the command line.
 */
export function readInvocation(command: CliCommand, args: string[], environment: NodeJS.ProcessEnv): Invocation {
  const flags = readFlags(command, args, environment);
  try {
    return command.parse(flags);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    if (Object.keys(flags).length === 0)
      throw new Failure(error.code, `${error.message} ${seeHelp(command)}`, {}, { cause: error });
    // A flow passes every setting in the environment, and its author does not know the variables.
    if (args.length === 0) throw error;
    const variables = new Map(variablesFor(command.schema, readArguments(command, args), environment));
    const spellingsUsed = [
      ...args.map((arg) => splitFlag(arg).typed?.toLowerCase()),
      ...[...variables.values()].map((variable) => flagOf(variable.slice(variableOf('').length))),
    ];
    const origins = new Set<string>();
    const message = error.message.replace(/--[\w-]+/g, (flag) => {
      const found = findFlag(command.schema, flag);
      if (!found) return flag;
      const [property, { aliases = [] }] = found;
      const spelling = aliases.map(flagOf).find((alias) => spellingsUsed.includes(alias)) ?? flag;
      if (variables.has(property)) origins.add(`${spelling} comes from ${variables.get(property)}.`);
      return spelling;
    });
    throw new Failure(error.code, [message, ...origins].join(' '), error.subject, { cause: error });
  }
}

/**
 * The log format is read before the other flags, so that an error in those is reported in the format that was asked
 * for.
 */
export function logFormatIn(args: string[], environment: NodeJS.ProcessEnv): string | undefined {
  const at = args.findLastIndex((arg) => /^--log[-_]?format(=|$)/i.test(arg));
  return at < 0 ? environment[variableOf('logFormat')] : (splitFlag(args[at]).attached ?? args[at + 1]);
}
