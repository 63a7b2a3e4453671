import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { Failure, messageOf } from '../../runner/errors.js';
import { readTextFile } from '../../runner/job/index.js';

export interface SecretSources {
  secretsFile?: string;
  secretsDir?: string;
}

function unreadableDirectory(error: unknown): never {
  throw new Failure('CONFIGURATION', `Cannot read --secrets-dir: ${messageOf(error)}.`, {}, { cause: error });
}

function fromBase64(variable: string, text: string): string {
  const compact = text.replace(/\s/g, '');
  const value = Buffer.from(compact, 'base64').toString();
  // Node's base64 decoder skips what it does not understand, so a password that was not encoded would turn into noise.
  if (Buffer.from(value).toString('base64').replace(/=+$/, '') === compact.replace(/=+$/, '')) return value;
  throw new Failure('CONFIGURATION', `${variable} is not base64. Encode the secret: printf %s "$VALUE" | base64`);
}

function variablesIn(text: string): Map<string, string | undefined> {
  const entries = Object.entries(parseEnv(text.replace(/\r\n?/g, '\n')));
  // Node 20 takes a line of spaces, or an indented comment, for the start of the next name.
  return new Map(entries.map(([name, value]) => [name.replace(/^(?:[^]*\n)?\s*(?:export\s+)?/, ''), value]));
}

/** Looks in the environment, then the env file, then the directory. `SECRET_NAME` is base64, as in Kestra. */
export async function loadSecrets(
  names: string[],
  { secretsFile, secretsDir }: SecretSources,
): Promise<Map<string, string>> {
  const text = secretsFile && (await readTextFile(secretsFile, '--secrets-file'));
  const inFile = variablesIn(text ?? '');
  const files = secretsDir ? await readdir(secretsDir).catch(unreadableDirectory) : [];

  const secrets = new Map<string, string>();
  for (const name of names) {
    const variable = `SECRET_${name.toUpperCase()}`;
    const encoded = process.env[variable] ?? inFile.get(variable);
    const file =
      files.find((entry) => entry === name) ?? files.find((entry) => entry.toUpperCase() === name.toUpperCase());
    const plain = inFile.get(name) ?? inFile.get(name.toUpperCase());
    if (encoded !== undefined) secrets.set(name, fromBase64(variable, encoded));
    else if (plain !== undefined) secrets.set(name, plain);
    else if (file) {
      const content = await readTextFile(join(secretsDir!, file), 'the secret');
      secrets.set(name, content.replace(/\r?\n$/, ''));
    }
  }
  const missing = names.filter((name) => !secrets.has(name));
  if (missing.length === 0) return secrets;
  const advice = `Set SECRET_${missing[0].toUpperCase()} to its base64, or use --secrets-file or --secrets-dir.`;
  throw new Failure('CONFIGURATION', `Missing secrets: ${missing.join(', ')}. ${advice}`);
}
