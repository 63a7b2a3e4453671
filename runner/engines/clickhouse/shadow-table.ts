import { codeOf, outerCodeOf } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import type { ShadowTable, TableName } from '../api/index.js';
import type { TableFacts } from './catalog.js';
import { literal, quote } from './escapes.js';
import { columnList, dialect, qualified } from './sql.js';
import { commentFor } from './types.js';

/* The statements that create work tables. A staging table keeps every row, so that the rows can be counted. */

const PLAIN_STORE = /^(Memory|Log|TinyLog|StripeLog)$/;
const SHARED = /^(Replicated|Shared)(?=\w*MergeTree)/;
/** The path and the replica's name, which come first among a replicated engine's arguments. */
const REPLICA = /^(\w+\()'(?:[^'\\]|\\[^])*', '(?:[^'\\]|\\[^])*'(?:, )?/;

export const hasParts = ({ engine }: TableFacts): boolean => engine.endsWith('MergeTree');
export const isReplicated = ({ engine }: TableFacts): boolean => SHARED.test(engine);

/** Its rows are in the table itself, and not on other servers, in files or in other tables. */
export const ownsRows = (facts: TableFacts): boolean => hasParts(facts) || PLAIN_STORE.test(facts.engine);

export const expires = ({ definition }: TableFacts): boolean => /\sTTL\s/.test(codeOf(dialect, definition));
export const mergesRows = (facts: TableFacts): boolean =>
  hasParts(facts) && facts.engine.replace(SHARED, '') !== 'MergeTree';
export const keepsEveryRow = (facts: TableFacts): boolean => ownsRows(facts) && !mergesRows(facts) && !expires(facts);

function withColumns(work: TableName, columns: Column[], key: string[]): string {
  const definitions = columns.map(({ name, native, type }) => {
    const comment = commentFor(type);
    return `${quote(name)} ${native}${comment ? ` COMMENT ${literal(comment)}` : ''}`;
  });
  const order = key.length > 0 ? `(${key.map(quote).join(', ')})` : 'tuple()';
  return `CREATE TABLE ${qualified(work)} (${definitions.join(', ')}) ENGINE = MergeTree ORDER BY ${order}`;
}

/** A copy of a replicated table's definition would become one more replica of it. */
export function createLike(table: TableName, facts: TableFacts, work: TableName): string {
  const engine = isReplicated(facts) ? ` ENGINE = ${facts.storage.replace(SHARED, '').replace(REPLICA, '$1')}` : '';
  return `CREATE TABLE ${qualified(work)} AS ${qualified(table)}${engine}`;
}

/**
 * A staging table is as much like the target as possible, so that its defaults, keys and constraints are applied there
 * first.
 */
export function staging(table: TableName, facts: TableFacts, work: TableName, columns: Column[]): string {
  if (hasParts(facts) && keepsEveryRow(facts)) return createLike(table, facts, work);
  const clauses = outerCodeOf(dialect, facts.storage).search(/ (PARTITION BY|PRIMARY KEY|ORDER BY) /);
  if (!hasParts(facts) || expires(facts) || clauses < 0) return withColumns(work, columns, []);
  return `CREATE TABLE ${qualified(work)} AS ${qualified(table)} ENGINE = MergeTree${facts.storage.slice(clauses)}`;
}

export function copy(from: TableName, to: TableName, columns: Column[]): string {
  return `INSERT INTO ${qualified(to)} (${columnList(columns)}) SELECT ${columnList(columns)} FROM ${qualified(from)}`;
}

export function planNewTable(table: TableName, work: TableName, columns: Column[], primaryKey: string[]): ShadowTable {
  const sortable = primaryKey.every((part) => columns.some(({ name, nullable }) => name === part && !nullable));
  return {
    create: [withColumns(work, columns, sortable ? primaryKey : [])],
    finish: [],
    install: [`RENAME TABLE ${qualified(work)} TO ${qualified(table)}`],
  };
}
