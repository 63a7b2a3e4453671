import { Command, CommanderError, Option } from 'commander';
import { Failure } from '../errors.js';
import { type FieldInfo, type JobSchema, fieldsOf, flagOf } from '../job/fields.js';

export interface CommandSpec {
  name: string;
  about: string;
  schema: JobSchema;
  afterHelp: string;
}

function optionFor(property: string, { about, value, short, repeatable, inert }: FieldInfo): Option {
  // A switch may be followed by true or false, as some wrappers give every flag a value.
  const option = new Option(
    `${short ? `-${short[0]}, ` : ''}${flagOf(property)} ${value ? `<${value}>` : '[bool]'}`,
    about,
  );
  if (repeatable) option.argParser((next, earlier: string[] = []) => [...earlier, next]);
  return option.hideHelp(inert === true);
}

function commandFor({ name, about, schema, afterHelp }: CommandSpec): Command {
  const command = new Command(`rowferry ${name}`).description(about).helpOption('-h, --help', 'show this text');
  for (const [property, info] of fieldsOf(schema)) command.addOption(optionFor(property, info));
  return command
    .addHelpText('after', afterHelp)
    .configureHelp({ optionTerm: ({ flags }) => flags.replace(' [bool]', '').replace('--dryrun', '--dry-run') })
    .configureOutput({ outputError() {} })
    .exitOverride();
}

export function showHelp(spec: CommandSpec): void {
  commandFor(spec).outputHelp();
}

/**
 * Rewrites each flag to its one long spelling, joined to its value. Commander then quotes nothing but flag names in its
 * errors, which matters because a stray argument may be half of a password.
 */
function normalize(schema: JobSchema, args: string[]): string[] {
  const flags = new Map<string, [string, FieldInfo]>();
  for (const [property, info] of fieldsOf(schema)) {
    const spellings = [
      ...[property, ...(info.aliases ?? [])].map(flagOf),
      ...[...(info.short ?? '')].map((letter) => `-${letter}`),
    ];
    for (const spelling of spellings) flags.set(spelling, [flagOf(property), info]);
  }
  const normalized: string[] = [];
  for (let i = 0, previous = ''; i < args.length; i++) {
    const [, typed, attached] = /^(--[\w-]+|-\w)(?:=([^]*))?$/.exec(args[i]) ?? [];
    const [flag, info] = flags.get(typed?.startsWith('--') ? flagOf(typed.replaceAll('-', '')) : typed) ?? [];
    const afterSecret = flags.get(previous)?.[1].secret;
    if (!info && typed && !afterSecret) return [typed];
    if (!flag || !info) {
      const place = previous ? `after the value of ${previous}` : 'at the start';
      throw new Failure(
        `Argument ${i + 1}, ${place}, is not a known flag. Quote a value that has spaces, or see --help.`,
        'usage',
      );
    }
    const takesNext = attached === undefined && (info.value !== undefined || /^(true|false)$/i.test(args[i + 1] ?? ''));
    const value = takesNext ? args[++i] : attached;
    normalized.push(value === undefined ? flag : `${flag}=${value}`);
    previous = flag;
  }
  return normalized;
}

/** The command line over the environment's defaults, by property. */
export function readFlags(spec: CommandSpec, args: string[], environment: NodeJS.ProcessEnv): Record<string, unknown> {
  const command = commandFor(spec);
  try {
    command.parse(normalize(spec.schema, args), { from: 'user' });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    throw new Failure(`${error.message.replace('error: ', '').replace('\n', ' ')}. See --help.`, 'usage');
  }
  const given = command.opts<Record<string, unknown>>();
  const fields = fieldsOf(spec.schema);
  const answered = fields.flatMap(([property, { answers }]) =>
    answers && property.toLowerCase() in given ? answers : [],
  );
  const values = fields.map(([property, { answers = '', aliases = [] }]): [string, unknown] => {
    const defaults = [property, ...aliases].map((name) => environment[`ROWFERRY_${name.toUpperCase()}`]);
    return [
      property,
      given[property.toLowerCase()] ?? (answered.includes(answers) ? undefined : defaults.find(Boolean)),
    ];
  });
  return Object.fromEntries(values.filter(([, value]) => value !== undefined));
}
