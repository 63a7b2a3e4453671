import type { Syntax } from '../engines/api/dialect.js';

/* Looking into users' SQL without parsing it. Each result has the length of the text, so positions carry over. */

type Lexer = Pick<Syntax, 'lexeme'>;

/** The text with its comments blanked and its strings and quoted names filled in, so that only code is left to see. */
export function codeOf({ lexeme }: Lexer, sql: string): string {
  return sql.replace(lexeme, (found, comment?: string) => (comment ? ' ' : '_').repeat(found.length));
}

/** The same, with all that stands between parentheses blanked too. */
export function outerCodeOf(lexer: Lexer, sql: string): string {
  let depth = 0;
  return codeOf(lexer, sql).replace(/[()]|[^()]+/g, (piece) => {
    if (piece === ')') depth--;
    const outside = depth <= 0;
    if (piece === '(') depth++;
    return outside ? piece : ' '.repeat(piece.length);
  });
}
