import { type Command, InvalidArgumentError, Option } from 'commander';
import { DateTime } from 'luxon';
import { Failure } from '../../runner/errors.js';
import { splitList } from '../../runner/job/index.js';
import { bytesIn, DEFAULT_IMAGE } from '../executors/container-options.js';
import type { Data } from '../flow/checker.js';
import { PULL_POLICIES } from '../flow/shapes.js';
import { DEFAULT_KEPT_RUNS } from '../history/recorder.js';
import { KESTRA_VERSIONS } from '../kestra/compile.js';

/** An option that takes one of some words, in any letter case. With `defaulted`, the first word is the default. */
export function choiceOption(flags: string, about: string, words: readonly string[], defaulted = true): Option {
  const option = new Option(flags, `${about}: ${words.join(', ')}`).argParser((typed) => {
    const word = words.find((candidate) => candidate.toLowerCase() === typed.toLowerCase().replaceAll('-', '_'));
    if (word === undefined) throw new InvalidArgumentError(`Use one of ${words.join(', ')}`);
    return word;
  });
  return defaulted ? option.default(words[0]) : option;
}

export function kestraVersionOption(about: string, defaulted: boolean): Option {
  const option = choiceOption('--kestra-version <version>', about, KESTRA_VERSIONS, defaulted);
  const exact = option.parseArg!.bind(option);
  return option.argParser((typed) => exact(typed.replace(/^(2|1\.3)(\.[\dx]+)+$/, '$1'), undefined));
}

export function isoTime(typed: string): string {
  const time = DateTime.fromISO(typed, { zone: 'UTC' }).toISO();
  if (time === null) throw new InvalidArgumentError('Give an ISO 8601 time, such as 2024-03-01T02:30:00Z');
  return time;
}

function wholeNumberFrom(least: number): (typed: string) => number {
  return (typed) => {
    if (!/^\d+$/.test(typed) || Number(typed) < least)
      throw new InvalidArgumentError(`Give a whole number from ${least}`);
    return Number(typed);
  };
}

export function withContainerOptions(command: Command): Command {
  const cpus = (typed: string): number => {
    if (!Number.isFinite(Number(typed)) || Number(typed) <= 0) throw new InvalidArgumentError('Give a number above 0');
    return Number(typed);
  };
  return command
    .option('--image <name>', "rowferry's image", DEFAULT_IMAGE)
    .addOption(choiceOption('--pull <policy>', 'when to pull it', PULL_POLICIES, false))
    .option('--network <name>', "the containers' network, such as host")
    .option('--cpus <n>', 'CPUs for each container', cpus)
    .option('--memory <size>', 'memory for each container, such as 512m', (size) => (bytesIn(size) ? size : undefined));
}

export function withInputOption(command: Command): Command {
  return command.option(
    '--input <name=value>',
    "an input's value; repeat it for more",
    (pair, earlier: string[] = []) => [...earlier, pair],
  );
}

export function withRunOptions(command: Command): Command {
  return withContainerOptions(withInputOption(command))
    .addOption(choiceOption('--executor <kind>', 'where runners run', ['process', 'docker']))
    .option('--secrets-file <path>', 'secrets, as NAME=text or SECRET_NAME=base64')
    .option('--secrets-dir <path>', 'secrets, one file for each name')
    .option(
      '--only <tasks>',
      'run only these: TASK or TASK:TABLE, separated by commas',
      (list, earlier: string[] = []) => [...earlier, ...splitList(list)],
    )
    .addOption(choiceOption('--logformat <format>', 'print the log, also on a terminal', ['text', 'json'], false))
    .option('--report <file.html>', 'write a page on the run')
    .addOption(
      new Option('--keep-runs <n>', "how many of the flow's runs the history keeps; 0 keeps no record of this one")
        .env('ROWFERRY_KEEP_RUNS')
        .argParser(wholeNumberFrom(0))
        .default(DEFAULT_KEPT_RUNS),
    );
}

export function withHistoryOptions(command: Command): Command {
  return command
    .option('--limit <n>', 'how many runs to list', wholeNumberFrom(1), 20)
    .addOption(choiceOption('--logformat <format>', 'how to print them', ['text', 'json']))
    .option('--report <file.html>', 'write a page on all the runs, or on the one that is named');
}

/** The error does not quote the pair, which may be a secret. */
export function inputsFrom(pairs: string[] = []): Data {
  if (!pairs.every((pair) => pair.includes('='))) throw new Failure('USAGE', '--input takes NAME=VALUE.');
  return Object.fromEntries(pairs.map((pair) => pair.split(/=([^]*)/, 2) as [string, string]));
}
