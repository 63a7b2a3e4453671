import type { Syntax } from '../engines/api/index.js';

/*
 * These functions look into users' SQL without parsing it. Each result is as long as the text, so positions carry over.
 */

type Lexer = Pick<Syntax, 'lexeme'>;

/** Blanks the comments and masks the strings and quoted names, so that only code is left. */
export function codeOf({ lexeme }: Lexer, sql: string): string {
  return sql.replace(lexeme, (found, comment?: string) => (comment ? ' ' : '_').repeat(found.length));
}

/** Does what `codeOf` does, and also blanks all that stands between parentheses. */
export function outerCodeOf(lexer: Lexer, sql: string): string {
  let depth = 0;
  return codeOf(lexer, sql).replace(/[()]|[^()]+/g, (piece) => {
    if (piece === ')') depth--;
    const outside = depth <= 0;
    if (piece === '(') depth++;
    return outside ? piece : ' '.repeat(piece.length);
  });
}
