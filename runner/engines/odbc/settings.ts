import { homedir } from 'node:os';
import { join } from 'node:path';
import { readSections } from '../../connection/index.js';

/* ODBC's connection strings, and the files in which unixODBC keeps data sources and drivers. */

/**
 * The keys are lower-case keywords. `written` is the whole attribute, which goes to the driver as the user wrote it.
 */
export type Attributes = Map<string, { value: string; written: string }>;

const ATTRIBUTE = /\s*([^=;{}]+?)\s*=\s*(?:\{((?:[^}]|\}\})*)\}\s*|([^;{][^;]*|))(?:;[\s;]*|$)/gy;

/** Returns undefined if the text is not a connection string. If a keyword is repeated, its first value is used. */
export function parseAttributes(text: string): Attributes | undefined {
  const matches = [...text.matchAll(ATTRIBUTE)];
  if (matches.reduce((length, [found]) => length + found.length, 0) < text.length) return undefined;
  const attributes: Attributes = new Map();
  for (const [, keyword, braced, bare] of matches) {
    if (attributes.has(keyword.toLowerCase())) continue;
    const written = `${keyword}=${braced === undefined ? bare.trim() : `{${braced}}`}`;
    attributes.set(keyword.toLowerCase(), { value: braced?.replaceAll('}}', '}') ?? bare.trim(), written });
  }
  return attributes;
}

/**
 * Not every driver removes braces, so they are added only where a value needs them. That includes % and +, which
 * psqlODBC decodes outside braces.
 */
export function attribute(keyword: string, value: string): string {
  return `${keyword}=${/[;{}%+]|^\s|\s$/.test(value) ? `{${value.replaceAll('}', '}}')}}` : value}`;
}

const systemFile = (name: string): string => join(process.env.ODBCSYSINI ?? '/etc', name);

/** Returns an empty map for a data source that is kept elsewhere, such as in the Windows registry. */
export function readDataSource(name: string | undefined): Map<string, string> {
  if (!name) return new Map();
  const files = [process.env.ODBCINI ?? join(homedir(), '.odbc.ini'), systemFile('odbc.ini')];
  const found = files.flatMap(readSections).find(([section]) => section.toLowerCase() === name.toLowerCase());
  return found?.[1] ?? new Map<string, string>();
}

/** The name and the library of each installed driver. */
export function installedDrivers(): [name: string, library: string][] {
  return readSections(systemFile(process.env.ODBCINSTINI ?? 'odbcinst.ini')).map(([name, values]) => [
    name,
    values.get('driver64') ?? values.get('driver') ?? '',
  ]);
}
