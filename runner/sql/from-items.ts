import type { Syntax } from '../engines/api/index.js';
import { outerCodeOf } from './lexing.js';
import { IN_QUOTES, unquoted } from './names.js';

/* Finds the tables whose rows a SELECT passes on. A table that it joins, or consults in a subquery, is not among them. */

type Lexer = Pick<Syntax, 'lexeme'>;

/** One part of a dotted name. Servers fold the letter case of a part that has no quotes. */
export interface NamePart {
  text: string;
  isQuoted: boolean;
}

const PART = String.raw`${IN_QUOTES}|[\p{L}\p{N}_$#]+`;
/** A table after ONLY is passed over, as it gives none of its children's rows. */
const NAME = new RegExp(String.raw`^(?!ONLY\s)(?:${PART})(?:\s*\.\s*(?:${PART}))*`, 'iu');
const AFTER_FROM =
  /\b(WHERE|PREWHERE|GROUP\s+BY|HAVING|WINDOW|QUALIFY|ORDER\s+BY|LIMIT|OFFSET|FETCH|SETTINGS|OPTION)\b/i;
/** This depth is far beyond any query that people write, and well within the stack. */
const DEEPEST = 32;

function partsOf(name: string): NamePart[] {
  return [...name.matchAll(new RegExp(PART, 'gu'))].map(([part]) => {
    const text = unquoted(part);
    return { text, isQuoted: text !== part };
  });
}

/** The text between the parenthesis that opens at `start` and its partner, given the text's outer code. */
const enclosed = (sql: string, outer: string, start: number): string => sql.slice(start + 1, outer.indexOf(')', start));

function search(lexer: Lexer, sql: string, known: Map<string, NamePart[][]>, depth: number): NamePart[][] {
  if (depth > DEEPEST) return [];
  const outer = outerCodeOf(lexer, sql);
  const common = new Map(known);
  const inside = (start: number): NamePart[][] => search(lexer, enclosed(sql, outer, start), common, depth + 1);
  if (/^[^(]*\bWITH\b/i.test(outer)) {
    for (const found of outer.matchAll(
      /(?<=[\s,])([^\s,()]+)\s*(?:\( *\)\s*)?\bAS\s*(?:(?:NOT\s+)?MATERIALIZED\s*)?\(/gi,
    )) {
      const name = partsOf(sql.slice(found.index, found.index + found[1].length))[0]?.text.toLowerCase();
      common.set(name, inside(found.index + found[0].length - 1));
    }
  }
  // These operators leave out the rows that their other side has, so the query does not pass on a table's rows.
  if (/\b(EXCEPT|MINUS|INTERSECT)\b(?!\s*\( *\)\s*(,|FROM\b))/i.test(outer)) return [];

  const fromItem = (start: number, end: number): NamePart[][] => {
    const branch = outer.slice(start, end);
    const from = /\bFROM\b(?<!\bDISTINCT\s+FROM)\s*|^\s*TABLE\s+|^\s*(?=\()/i.exec(branch);
    if (!from) return [];
    const at = start + from.index + from[0].length;
    const [items] = outer.slice(at, end).split(AFTER_FROM);
    if (/,|\b(\w*JOIN|APPLY)\b/i.test(items)) return [];
    if (items.startsWith('(')) return inside(at);
    const name = NAME.exec(sql.slice(at, end));
    const isFunction = name && items.slice(name[0].length).trimStart().startsWith('(');
    if (!name || isFunction) return [];
    const parts = partsOf(name[0]);
    return (parts.length === 1 && common.get(parts[0].text.toLowerCase())) || [parts];
  };
  const unions = [...outer.matchAll(/\bUNION\b(\s+(ALL|DISTINCT)\b)?/gi)];
  const starts = [0, ...unions.map((union) => union.index + union[0].length)];
  const names = starts.flatMap((start, i) => fromItem(start, unions[i]?.index ?? sql.length));
  return [...new Map(names.map((name) => [JSON.stringify(name), name])).values()];
}

/** The names that stand alone in a FROM clause: of the statement, of its derived tables, or of a branch of its UNION. */
export function loneFromItems(lexer: Lexer, select: string): NamePart[][] {
  return search(lexer, select, new Map(), 0);
}
