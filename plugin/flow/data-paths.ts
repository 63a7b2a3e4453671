import { dirname, resolve } from 'node:path';
import { asTyped, namesFiles } from '../../runner/job/index.js';
import type { Data } from './checker.js';
import type { Flow } from './model.js';

/** Data files or a database file that a task uses in place, without their being copied. */
export interface DataPath {
  /** The property that names the path. An export's `directory` counts as part of its `fileOutput`. */
  name: string;
  /** The text before the path in that property, such as `duckdb:`. */
  scheme: string;
  /** The leading folders, up to the first pattern, token or expression. This is empty or ends in a slash. */
  folder: string;
  rest: string;
  /** Whether the task writes into the folder. Even a task that only reads a database file keeps files beside it. */
  writesFolder: boolean;
}

const URL_SCHEME = /^\w[\w+]*:\/\//;
const VARYING = /[*?[{]/;
const BEFORE_DATABASE = /^(duckdb:(\/\/)?|(.*;)?\s*data\s*source\s*=\s*['"]?)/i;

export function dataPath(name: string, scheme: string, path: string, writesFolder: boolean): DataPath {
  const cut = path.split(name.endsWith('ConnectString') ? /[{;]/ : VARYING)[0].lastIndexOf('/') + 1;
  return { name, scheme, folder: path.slice(0, cut), rest: path.slice(cut), writesFolder };
}

/** Whether a source names files, judged by the text around its expressions. */
export const spellsFiles = (source: string): boolean => namesFiles(source.replace(/\{\{[^]*?\}\}/g, 'x'));

function filesIn(source = ''): DataPath[] {
  const scheme = /^file:(\/\/(?=\/))?/i.exec(source)?.[0] ?? '';
  const path = source.slice(scheme.length);
  return spellsFiles(source) && !URL_SCHEME.test(path) ? [dataPath('source', scheme, path, false)] : [];
}

function databaseIn(side: 'source' | 'target', settings: Record<string, string | undefined>): DataPath[] {
  const name = [side, `${side}ConnectString`].find((property) => property in settings) ?? `${side}Server`;
  const address = settings[name] ?? '';
  const isTyped = name !== side && /^duckdb/i.test(settings[`${side}ConnectionType`] ?? '');
  if (!isTyped && !/^duckdb:/i.test(address)) return [];
  const scheme = BEFORE_DATABASE.exec(address)?.[0] ?? '';
  const path = address.slice(scheme.length);
  return path === '' || path.startsWith(':memory:') ? [] : [dataPath(name, scheme, path, true)];
}

/**
 * Finds the data paths in settings that may still hold expressions. An expression that is a whole `source` or `target`
 * is taken for a server.
 */
export function dataPathsIn(settings: Data): DataPath[] {
  const texts = Object.fromEntries(Object.entries(settings).map(([name, value]) => [name, asTyped(value)]));
  const { directory, fileOutput } = texts;
  const output = directory ? `${directory.replace(/\/+$/, '')}/${fileOutput}` : fileOutput;
  return [
    ...filesIn(texts.source),
    ...databaseIn('source', texts),
    ...databaseIn('target', texts),
    ...(fileOutput && !URL_SCHEME.test(output) ? [dataPath('fileOutput', '', output, true)] : []),
  ];
}

export const folderOf = ({ document }: Flow): string => resolve(dirname(document.file));

/** The narrowest absolute path that a container must have mounted. */
export function mountFor(flow: Flow, { folder, rest, writesFolder }: DataPath): string {
  return resolve(folderOf(flow), folder, writesFolder || VARYING.test(rest) ? '' : rest);
}

/** Changes the settings to name another folder in place of the one that was written. */
export function moveTo(folder: string, { name, scheme, rest }: DataPath, settings: Data): void {
  settings[name] = `${scheme}${folder}/${rest}`;
  if (name === 'fileOutput') delete settings.directory;
}
