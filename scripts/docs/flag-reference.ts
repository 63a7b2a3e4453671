import type { Option } from 'commander';
import { flowCommand } from '../../plugin/cli/program.js';
import { AWS_PROPERTIES } from '../../plugin/flow/aws-settings.js';
import { jobShape } from '../../plugin/flow/job-settings.js';
import type { CliCommand } from '../../runner/cli/command.js';
import { COMMANDS } from '../../runner/cli/commands.js';
import { transferCommand } from '../../runner/cli/transfer-commands.js';
import { connectionShape, runShape } from '../../runner/job/common.js';
import { fieldsOf, shownFlag, shownName, variableOf } from '../../runner/job/fields.js';
import { JOB_KINDS, type JobKind } from '../../runner/job/kinds.js';
import { Log } from '../../runner/log/log.js';
import { type Flag, FlagSections } from './flag-sections.js';
import { code, prose, table } from './markdown.js';

const CLOSING_DEFAULT = / \(default: ([^()]*)\)$/;
const MARKED_DEFAULT = /(\S+) \(default[:)]/;

/**
 * Splits a help text into the default and the meaning. If the schema declares no default, only the help text says what
 * it is.
 */
function described(help: string, declared: unknown): Pick<Flag, 'default' | 'meaning'> {
  const rest = help.replace(CLOSING_DEFAULT, '');
  const value = /^(string|number)$/.test(typeof declared) ? String(declared) : MARKED_DEFAULT.exec(rest)?.[1];
  return {
    default: value ? code(value) : prose(CLOSING_DEFAULT.exec(help)?.[1] ?? ''),
    meaning: prose(rest.replace(' (default)', '')),
  };
}

const kindOf = ({ name }: CliCommand): JobKind | undefined => JOB_KINDS.find(({ command }) => command === name);

function jobFlags(command: CliCommand, among: object = command.schema.shape): Flag[] {
  const kind = kindOf(command);
  const properties = kind ? jobShape(kind) : {};
  return fieldsOf(command.schema)
    .filter(([property, { inert }]) => !inert && property in among)
    .map(([property, info]) => ({
      name: shownFlag(property, info),
      value: info.value && `<${info.value}>`,
      cells: [
        property in properties ? code(shownName(property, info)) : '',
        code(variableOf(shownName(property, info))),
      ],
      ...described(info.about, command.schema.shape[property].safeParse(undefined).data),
    }));
}

function jobSections(): string[] {
  const sections = new FlagSections(['Flow property', 'Variable']);
  const common = Object.entries({
    Source: connectionShape('source'),
    Target: connectionShape('target'),
    'Timeouts and logging': runShape,
  }).flatMap(([title, shape]) => [`## ${title}`, ...sections.write(title, jobFlags(transferCommand, shape))]);
  const commands = COMMANDS.flatMap((command) => {
    const kind = kindOf(command);
    return [
      `## ${command.name}`,
      prose(command.about) + (kind ? ` In a flow it is ${code(`rowferry.${kind.name}`)}.` : ''),
      ...sections.write(command.name, jobFlags(command)),
    ];
  });
  return [...common, ...commands];
}

const flowFlag = ({ flags, long = flags, envVar, defaultValue, description, mandatory }: Option): Flag => ({
  name: long,
  value: /<.*>/.exec(flags)?.[0],
  cells: [envVar ? code(envVar) : ''],
  ...described(description, defaultValue),
  ...(mandatory && { default: 'required' }),
});

function flowSections(): string[] {
  const sections = new FlagSections(['Variable']);
  return flowCommand(Log.to(1), new AbortController().signal)
    .commands.filter(({ options }) => options.length > 0)
    .flatMap((command) => [
      `## flow ${command.name()}`,
      `${code(`rowferry flow ${command.name()} ${command.usage()}`)}: ${prose(command.description())}.`,
      ...sections.write(`flow ${command.name()}`, command.options.map(flowFlag)),
    ]);
}

function awsSection(): string[] {
  const rows = Object.entries(AWS_PROPERTIES).map(([property, { variable, about }]) => [
    code(property),
    code(variable),
    prose(about),
  ]);
  return [
    '## AWS credentials',
    "Transfer and Export tasks take these too. They have no flags, and reach the runner as the AWS SDK's variables.",
    table(['Flow property', 'Variable', 'Meaning'], rows),
  ];
}

export const flagReference = (): string => [...jobSections(), ...flowSections(), ...awsSection()].join('\n\n');
