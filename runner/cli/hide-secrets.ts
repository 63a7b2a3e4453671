import { findFlag, type JobSchema, SECRET_PREFIX, secretsInText, splitFlag, variableOf } from '../job/index.js';
import { MASK, type Redactor, showAsCommandLine } from '../log/index.js';
import { storageSecrets } from '../storage/index.js';

/** This runs before the flags are checked, so that a secret is masked even if it was given to the wrong flag. */
export function hideSecrets(schema: JobSchema, args: string[], redactor: Redactor): void {
  const variables = Object.entries(process.env).filter(([name]) => name.startsWith(variableOf('')));
  for (const text of [...args, ...variables.map(([, value = '']) => value)])
    for (const secret of secretsInText(text)) redactor.add(secret);
  for (const [name, value] of variables) if (name.startsWith(SECRET_PREFIX)) redactor.add(value);
  for (const secret of storageSecrets()) redactor.add(secret);

  const isSecretFlag = (typed: string | undefined): boolean =>
    typed !== undefined && (findFlag(schema, typed)?.[1].secret === true || /^--licen[cs]e$/i.test(typed));
  const shown = args.map((arg, i) => {
    const before = splitFlag(args[i - 1] ?? '');
    if (before.attached === undefined && isSecretFlag(before.typed)) return MASK;
    const { typed, attached } = splitFlag(arg);
    return attached !== undefined && isSecretFlag(typed) ? `${typed}=${MASK}` : redactor.mask(arg);
  });
  showAsCommandLine(shown);
}
