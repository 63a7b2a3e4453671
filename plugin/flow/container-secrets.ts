import { findFlag, JOB_KINDS, type JobField, splitFlag, takesValue } from '../../runner/job/index.js';
import { asVariables, withPasswordsApart } from './job-settings.js';
import type { Container } from './model.js';

export function isOurImage(image: string, configured: string): boolean {
  return image === configured || /(^|\/)rowferry(:|@|$)/.test(image);
}

/** Moves the secrets among a container's rowferry flags into its environment. */
export function withSecretsInEnvironment(container: Container): Container {
  const commands = container.commands ?? [];
  const named = JOB_KINDS.find(({ command }) => command === commands[0]);
  const flags: { field?: JobField; words: string[]; value?: string }[] = [];
  for (let i = 0; i < commands.length; i++) {
    const { typed, attached } = splitFlag(commands[i]);
    const field = typed === undefined ? undefined : findFlag((named ?? JOB_KINDS[0]).schema, typed);
    const hasNext = field && attached === undefined && i + 1 < commands.length && takesValue(field[1], commands[i + 1]);
    flags.push({ field, words: commands.slice(i, hasNext ? i + 2 : i + 1), value: hasNext ? commands[++i] : attached });
  }
  const secret = flags.filter(
    ({ field, value }) => field && value !== undefined && (field[1].secret || value.includes('secret(')),
  );
  // A flag on the command line would override the variable of another that answers the same question.
  const questions = secret.flatMap(({ field }) => field![1].answers ?? []);
  const moved = flags.filter((flag) => secret.includes(flag) || questions.includes(flag.field?.[1].answers ?? ''));
  const settings = withPasswordsApart(Object.fromEntries(moved.map(({ field, value }) => [field![0], value])));
  return {
    ...container,
    commands: flags.filter((flag) => !moved.includes(flag)).flatMap(({ words }) => words),
    env: { ...container.env, ...asVariables(settings) },
  };
}
