import { type FieldInfo, type JobSchema, fieldsOf, shownFlag, variableOf } from './fields.js';

/* Writes flags as a user would type them into a shell, for a command that the log suggests. */

export const forShell = (word: string): string =>
  /^[\w@:./,=+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

const URL_PASSWORD = /^(\s*[\w+]+:\/\/[^:/]*):[^/]*@/;
const SECRET_SETTING = /(pass|pwd|psw|token|secret)[\w\s-]*=|:[^/]*@/i;

/**
 * The escapes of an address and of the shell can spell a password in ways that no mask foresees. So an address that may
 * still hold one is replaced by its variable.
 */
function addressForShell(name: string, address: string): string {
  const shown = address.replace(URL_PASSWORD, '$1@');
  return SECRET_SETTING.test(shown) ? `"$${variableOf(name)}"` : forShell(shown);
}

function wordsOf(name: string, info: FieldInfo, value: string | boolean): string[] {
  const text = String(value);
  if (name.endsWith('Password') || info.inert || text.includes('-----BEGIN')) return [];
  if (value === true) return [shownFlag(name, info)];
  const shown = info.secret ? addressForShell(name, text) : forShell(text);
  return text.startsWith('--') ? [`${shownFlag(name, info)}=${shown}`] : [shownFlag(name, info), shown];
}

/** The passwords are left out, so the environment has to supply them. */
export function flagsForShell(schema: JobSchema, flags: Record<string, unknown>): string[] {
  return fieldsOf(schema).flatMap(([name, info]) =>
    ([flags[name] ?? []].flat() as (string | boolean)[]).flatMap((value) => wordsOf(name, info, value)),
  );
}
