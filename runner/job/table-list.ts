import { jsonList, splitList } from './fields.js';

/** A name or a pattern, with the settings that differ for the tables it matches. */
export interface TableEntry {
  name: string;
  overrides: Record<string, unknown>;
}

/** The properties that one table may set for itself. */
export const TABLE_PROPERTIES = [
  ...[
    'where',
    'columns',
    'excludeColumns',
    'targetSchema',
    'targetTable',
    'loadMode',
    'mapMethod',
    'nameCase',
    'columnType',
    'typeMap',
    'allow',
  ],
  ...['method', 'distributeKeyColumn', 'dataDrivenQuery', 'degree', 'batchSize', 'useWorkTables', 'publish', 'verify'],
  ...[
    'mergeKey',
    'deleteMissing',
    'watermark',
    'lookback',
    'watermarkFrom',
    'minRows',
    'maxShrink',
    'addColumns',
    'maxErrors',
  ],
];

function readEntry(item: unknown): TableEntry | undefined {
  if (typeof item === 'string' || typeof item === 'number') return { name: String(item), overrides: {} };
  // A key without a value counts as unset, as it does on a task.
  const { name, ...overrides } = Object.fromEntries(
    Object.entries(item ?? {}).filter(([, value]) => value !== null),
  ) as Record<string, unknown>;
  const known = Object.keys(overrides).every((property) => TABLE_PROPERTIES.includes(property));
  return known && (typeof name === 'string' || typeof name === 'number')
    ? { name: String(name), overrides }
    : undefined;
}

export function readTableList(text: string): TableEntry[] | undefined {
  const entries = (jsonList(text) ?? splitList(text)).map(readEntry);
  return entries.length > 0 && entries.every((entry) => entry !== undefined) ? entries : undefined;
}

export function isPattern(name: string): boolean {
  return /[*?%]/.test(name);
}

/** `*` or `%` stands for any characters and `?` for one, in any letter case. */
export function matchesPattern(pattern: string, name: string): boolean {
  const source = pattern.replace(/[*%]+|[?\\^$.+()[\]{}|]/g, (mark) =>
    mark === '?' ? '.' : /[*%]/.test(mark) ? '.*' : `\\${mark}`,
  );
  return new RegExp(`^${source}$`, 'isu').test(name);
}
