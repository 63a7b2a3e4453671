import { digest } from '../digest/index.js';
import type { Namer } from '../schemas/index.js';
import { looseName } from '../sql/index.js';

const DIGEST_LENGTH = 6;

/**
 * Turns a file's headings into names that the target can take. A name that would equal another ends in a digest of its
 * heading. With a number in its place, a later file with its columns in another order would fill the wrong ones. A
 * heading that already matches one of the `existing` columns is not shortened.
 */
export function fitHeadings(headings: string[], namer: Namer, existing: string[] = []): string[] {
  const { barred, reservedColumns = [] } = namer.rules;
  const known = new Set(existing.map(looseName));
  const identity = (name: string): string => namer.identity(namer.fold(name), 'column');
  const cut = (name: string, room?: number): string =>
    namer.cut(barred ? name.replace(barred, '_') : name, room).trimEnd();
  const fitted = headings.map((heading) => {
    if (reservedColumns.includes(identity(heading))) return `${heading}_`;
    return known.has(looseName(heading)) ? heading : cut(heading) || 'column';
  });
  const uses = new Map<string, number>();
  for (const name of fitted) uses.set(identity(name), (uses.get(identity(name)) ?? 0) + 1);
  const taken = new Set<string>();
  return fitted.map((name, i) => {
    const id = identity(name);
    if (uses.get(id) === 1) return name;
    if (name === headings[i] && !taken.has(id)) return (taken.add(id), name);
    return `${cut(name, DIGEST_LENGTH + 1)}_${digest(headings[i]).slice(0, DIGEST_LENGTH)}`;
  });
}
