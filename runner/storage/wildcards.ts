import { Failure } from '../errors.js';
import { inSourceFile } from './subjects.js';

const WILDCARD = /[*?]/;

export const hasWildcard = (path: string): boolean => WILDCARD.test(path);

export const beforeWildcard = (pattern: string): string => pattern.split(WILDCARD)[0];

/**
 * Compiles a pattern with `*`, `?` and `**`. As in a shell, a wildcard does not match a leading dot, which keeps out an
 * export's manifest and its unfinished files. Brackets are ordinary characters, since people put them in the names of
 * folders.
 */
export function patternOf(pattern: string): RegExp {
  const parts = pattern.split('/').map((part, i, all) => {
    const slash = i < all.length - 1 ? '/' : '';
    if (part === '**' && slash) return '(?:[^./][^/]*/)*';
    const body = part.replace(/\*+|\W/gu, (mark) =>
      mark[0] === '*' ? '[^/]*' : mark === '?' ? '[^/]' : `\\u{${mark.codePointAt(0)?.toString(16)}}`,
    );
    return `${part.startsWith('.') ? '' : '(?!\\.)'}${body}${slash}`;
  });
  return new RegExp(`^${parts.join('')}$`, 'u');
}

export function folderFailure(path: string): Failure {
  return new Failure(
    'FILE_AMBIGUOUS',
    `${path} is a folder. Name its files, as in '${path.replace(/\/$/, '')}/*.csv'.`,
    inSourceFile(path),
  );
}
