import { secretsInText } from '../../runner/job/index.js';
import { type Log, maskerOfParts } from '../../runner/log/index.js';
import { isNamedAsSecret } from '../flow/written-secrets.js';

/** Returns the function that masks what a user's program prints, when it runs with these variables and arguments. */
export function maskerFor(
  { redactor }: Log,
  env: Record<string, string>,
  args: string[] = [],
): (line: string) => string {
  const declared = [...Object.values(env), ...args].flatMap((text) => redactor.secretsIn(text));
  const named = Object.entries(env)
    .filter(isNamedAsSecret)
    .map(([, text]) => text);
  // A script may take the password out of an address.
  return maskerOfParts(redactor, [...new Set([...declared, ...declared.flatMap(secretsInText), ...named])]);
}
