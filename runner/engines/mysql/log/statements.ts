import type { TableName } from '../../api/index.js';
import type { Token } from './tokens.js';

/*
 * Finds what a logged statement does to tables. A statement is ignored only if it is known to change no column and no
 * row.
 */

export interface Effect {
  schema: string;
  /** Absent if it is about every table of the schema. */
  name?: string;
  /** The words that follow the table's name in a message. They are absent if the table was only emptied. */
  why?: string;
}

const oneOf = (...patterns: string[]): string => `(?:${patterns.join('|')})`;

const TABLE_OPTION = oneOf(
  'ENGINE (= )?INNODB',
  'FORCE',
  `${oneOf(
    'COMMENT|AUTO_INCREMENT|ALGORITHM|LOCK|ROW_FORMAT|KEY_BLOCK_SIZE|STATS_\\w+|(MAX|MIN)_ROWS|AVG_ROW_LENGTH',
    'PAGE_COMPRESS\\w+|COMPRESSION|ENCRYPT\\w+|(DEFAULT )?(CHARACTER SET|CHARSET|COLLATE)',
  )} (= )?\\S+`,
);

/** A new foreign key with an action, or the loss of any, changes what the target must cascade. */
const HARMLESS_CLAUSE = new RegExp(
  `^${oneOf(
    'ADD (CONSTRAINT (IF NOT EXISTS )?((?!PRIMARY )\\S+ )?)?(INDEX|KEY|UNIQUE|FULLTEXT|SPATIAL|CHECK|FOREIGN(?!.* (CASCADE|SET))) .*',
    'DROP (INDEX|KEY|CHECK) (IF EXISTS )?(?!PRIMARY )\\S+ ',
    '(RENAME|ALTER) (INDEX|KEY|CHECK) .*',
    'ALTER (COLUMN )?(IF EXISTS )?\\S+ (SET|DROP) DEFAULT .*',
    '(ENABLE|DISABLE) KEYS ',
    '(ADD|ANALYZE|CHECK|OPTIMIZE|REBUILD|COALESCE) PARTITION .*',
    'PARTITION BY .*|REMOVE PARTITIONING ',
    `(${TABLE_OPTION} )*`,
  )}$`,
);

const CHANGES_NO_TABLE = /^(CREATE|ALTER|DROP|RENAME|GRANT|REVOKE|SET|FLUSH|ANALYZE|OPTIMIZE|REPAIR|(UN)?INSTALL) /;

/**
 * Joins the tokens' shapes, each followed by a space. As an index's name, PRIMARY is quoted, so it is recognized by
 * name.
 */
function outline(tokens: Token[]): string {
  return tokens.map(({ shape, name }) => `${name?.toUpperCase() === 'PRIMARY' ? 'PRIMARY' : shape} `).join('');
}

/** Cuts at commas, and leaves out what is in parentheses. */
function listed(tokens: Token[]): Token[][] {
  const items: Token[][] = [[]];
  let depth = 0;
  for (const token of tokens) {
    if (depth === 0 && token.shape === ',') items.push([]);
    else if (depth === 0) items.at(-1)!.push(token);
    depth += token.shape === '(' ? 1 : token.shape === ')' ? -1 : 0;
  }
  return items;
}

/** The tokens after the first match of a pattern in their outline. */
function after(pattern: RegExp, tokens: Token[]): Token[] | undefined {
  const text = outline(tokens);
  const match = pattern.exec(text);
  return match ? tokens.slice(text.slice(0, match.index + match[0].length).split(' ').length - 1) : undefined;
}

class Statement {
  constructor(
    private readonly tokens: Token[],
    private readonly database: string,
  ) {}

  effects(): Effect[] {
    const start = this.tokens.slice(0, 12);
    const opening = (pattern: RegExp): Token[] | undefined => {
      const rest = after(pattern, start);
      return rest && this.tokens.slice(start.length - rest.length);
    };
    let rest;
    if ((rest = opening(/^TRUNCATE (TABLE )?/))) return [this.#table(rest)];
    if ((rest = opening(/^ALTER (ONLINE |IGNORE )*TABLE (IF EXISTS )?/))) return this.#alter(rest);
    if ((rest = opening(/^DROP TABLES? (IF EXISTS )?/)))
      return listed(rest).map((item) => ({ ...this.#table(item), why: 'was dropped' }));
    if ((rest = opening(/^RENAME TABLES? (IF EXISTS )?/))) {
      const sides = listed(rest).flatMap((item) => [item, after(/ TO /, item) ?? []]);
      return sides.map((side) => ({ ...this.#table(side), why: 'was renamed or replaced' }));
    }
    if ((rest = opening(/^CREATE (OR REPLACE )?(TABLE|SEQUENCE) (?!IF NOT EXISTS )/)))
      return [{ ...this.#table(rest), why: 'was created anew' }];
    if ((rest = opening(/^(DROP|CREATE OR REPLACE) (DATABASE|SCHEMA) (IF EXISTS )?/)))
      return [{ schema: rest[0]?.name ?? '', why: 'was dropped with its database' }];
    if ((rest = opening(/^DROP INDEX (IF EXISTS )?PRIMARY ON /)))
      return [{ ...this.#table(rest), why: 'lost its primary key' }];
    return start.length === 0 || opening(CHANGES_NO_TABLE) ? [] : this.#write();
  }

  #table([first, dot, second]: (Token | undefined)[]): TableName {
    if (first?.shape === '.') return { schema: this.database, name: dot?.name ?? '' };
    if (dot?.shape === '.') return { schema: first?.name ?? '', name: second?.name ?? '' };
    return { schema: this.database, name: first?.name ?? '' };
  }

  #alter(rest: Token[]): Effect[] {
    const clauses = listed(after(/^(\S+ )??(\. )\S+ (NOWAIT |WAIT \S+ )?|^\S+ (NOWAIT |WAIT \S+ )?/, rest) ?? []);
    // IGNORE deletes the rows that a new constraint refuses.
    const ignores = this.tokens
      .slice(1, 3)
      .some(({ shape }, i) => shape === 'IGNORE' && this.tokens[i].shape !== 'TABLE');
    if (!ignores && clauses.every((clause) => HARMLESS_CLAUSE.test(outline(clause)))) return [];
    const others = clauses.map((clause) =>
      after(/^RENAME (?!COLUMN |INDEX |KEY )(TO |AS |= )?|^(EXCHANGE|CONVERT) (.* )??TABLE /, clause),
    );
    const tables = [rest, ...others.filter((other) => other !== undefined)];
    return tables.map((table) => ({ ...this.#table(table), why: 'was altered' }));
  }

  /**
   * Through triggers, views and functions, a write can reach tables that it does not name. So whole schemas count as
   * affected.
   */
  #write(): Effect[] {
    const qualifiers = this.tokens.filter((_, i) => this.tokens[i + 1]?.shape === '.').map(({ name }) => name ?? '');
    const why = 'may have been written by a session whose binlog_format is not ROW';
    return [...new Set([this.database, ...qualifiers])].map((schema) => ({ schema, why }));
  }
}

export function effectsOf(tokens: Token[], database: string): Effect[] {
  const hasSettings = tokens[0]?.shape === 'SET' && tokens[1]?.shape === 'STATEMENT';
  const proper = hasSettings ? tokens.slice(tokens.findIndex(({ shape }) => shape === 'FOR') + 1) : tokens;
  return proper.length < tokens.length ? effectsOf(proper, database) : new Statement(tokens, database).effects();
}
