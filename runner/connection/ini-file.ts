import { existsSync, readFileSync } from 'node:fs';
import { Failure, messageOf } from '../errors.js';

type Section = [name: string, values: Map<string, string>];

/** A file that does not exist has no sections. */
export const readSections = (path: string): Section[] => sectionsIn(readIfPresent(path));

/** Keywords are returned in lower case. */
export function sectionsIn(text: string): Section[] {
  return text
    .split(/^\s*\[/m)
    .slice(1)
    .map((section) => {
      const lines = [...section.matchAll(/^[ \t]*([^=;#\n]+?)[ \t]*=(.*)$/gm)];
      const values = new Map(lines.map(([, key, value]) => [key.toLowerCase(), value.trim()]));
      return [section.split(']', 1)[0].trim(), values];
    });
}

/** A file that the user may not read counts as empty, as it does for the engines' own clients. */
export function readIfPresent(path: string): string {
  try {
    return existsSync(path) ? readFileSync(path, 'utf8') : '';
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EACCES') return '';
    throw new Failure(
      'CONFIGURATION',
      `Cannot read ${path}: ${messageOf(error)}. Mend it or remove it.`,
      {},
      { cause: error },
    );
  }
}
