import type { Syntax } from '../engines/api/index.js';
import { patternFor } from '../patterns.js';
import { codeOf } from '../sql/index.js';

/*
 * A query may give a column any name. But a name that does not appear in the query must have come from a table, through
 * a `*`.
 */

const CLAUSE = /[()]|\bdistinct\s+on\s*\(|\b(?:select|from|join|where|on|using|group|having|qualify|window|order)\b/gi;
const NAMING_CLAUSE = /^(select|from|join)$/i;
const STAR = /\*\s*(,|$|(from|exclude|except|replace|rename)\b)|(^|\()\s*table\b/i;
/** Matches the names that servers make up for an expression without an alias. */
const MADE_UP = /^(\?column\?|col(umn)?\d+|.*[('].*)$/s;

/** Marks the characters of the clauses that can name a result column. Conditions and orderings cannot. */
function namingPlaces(code: string): boolean[] {
  const places = new Array<boolean>(code.length).fill(true);
  // There is one entry for each open parenthesis. Nothing inside a condition names a column, not even a subquery.
  const levels = [{ isNaming: true, inCondition: false }];
  let start = 0;
  for (const { 0: word, index } of code.matchAll(CLAUSE)) {
    const level = levels[levels.length - 1];
    places.fill(level.isNaming, start, index);
    start = index;
    if (word.endsWith('(')) {
      const isNaming = level.isNaming && word === '(';
      levels.push({ isNaming, inCondition: !isNaming });
    } else if (word !== ')') level.isNaming = !level.inCondition && NAMING_CLAUSE.test(word);
    else if (levels.length > 1) levels.pop();
  }
  return places.fill(levels[levels.length - 1].isNaming, start);
}

/** Gives those of a query's column `names` that come from a table. */
export function starredNames(syntax: Pick<Syntax, 'lexeme'>, query: string, names: string[]): string[] {
  const code = codeOf(syntax, query);
  const places = namingPlaces(code);
  const kept = (text: string): string =>
    text.replace(/[^]/g, (unit, at: number) => (places[at] && code[at] !== ' ' ? unit : ' '));
  const naming = kept(code);
  if (!STAR.test(naming) && /\bselect\b/i.test(naming)) return [];
  const text = kept(query).toLowerCase();
  const isGiven = (name: string): boolean =>
    new RegExp(`(?<![\\p{L}\\p{N}_])${patternFor(name.toLowerCase())}(?![\\p{L}\\p{N}_])`, 'u').test(text);
  return names.filter((name) => name !== '' && !MADE_UP.test(name) && !isGiven(name));
}
