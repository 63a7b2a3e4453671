import { NEW, OLD } from '../../sql/index.js';
import { type InnerLink, leadsTo, named } from './links.js';
import type { Replica, StagedRows } from './replica.js';

/** A chain of the target's keys along which an update of one table changes rows of another. */
export interface CascadePath {
  links: InnerLink[];
  last: InnerLink;
  /**
   * For each column that the path changes in its last table, the columns of the first table whose change causes that.
   */
  causes: Map<string, string[]>;
}

/** Returns every path that starts with one of the links. Each of the links must have an ON UPDATE action. */
export function pathsOf(links: InnerLink[]): CascadePath[] {
  const extend = (earlier: InnerLink[], last: InnerLink, causesOf: (column: string) => string[]): CascadePath => {
    const { columns, parentColumns, onUpdate } = last.key;
    const causes = columns.map((name, i): [string, string[]] => [
      name,
      (onUpdate === 'CASCADE' ? [parentColumns[i]] : parentColumns).flatMap(causesOf),
    ]);
    return { links: [...earlier, last], last, causes: new Map(causes) };
  };
  const paths = links.map((link) => extend([], link, (column) => [column]));
  for (const path of paths) {
    for (const next of links.filter((link) => leadsTo(path.last, link) && !path.links.includes(link)))
      paths.push(extend(path.links, next, (column) => path.causes.get(column) ?? []));
  }
  return paths;
}

/** The columns by which the log finds a row of the table. */
export const identityOf = ({ plan }: Replica): string[] =>
  (plan.key.length > 0 ? plan.key : plan.pairs).map(({ to }) => to.name);

/**
 * Call this before an update of the path's first table. It counts the rows that the update will change in the last
 * table, and how many of those will lose the identity by which the log then looks for them.
 */
export async function countReached(
  { links, last, causes }: CascadePath,
  { staged, on, columns }: StagedRows,
): Promise<{ changed: number; moved: number }> {
  const { sql, target } = last.child.context;
  const changes = (names: string[]): string => {
    const causing = columns.filter((column) => names.some((name) => causes.get(name)?.includes(column.name)));
    return causing
      .map((column) => `NOT (${sql.identical(sql.column(OLD, column), sql.column(NEW, column), column)})`)
      .join(' OR ');
  };
  const [any, identity] = [changes(last.key.columns), changes(identityOf(last.child))];
  if (!any) return { changed: 0, moved: 0 };
  const joins = links.map(({ key }, i) => {
    const refers = sql.equal(`c${i}`, named(key.columns), i === 0 ? OLD : `c${i - 1}`, named(key.parentColumns));
    return `JOIN ${sql.table(key.table)} c${i} ON ${refers}`;
  });
  const [[changed, moved]] = await target.session.query(`
    SELECT ${target.dialect.countAll}, SUM(CASE WHEN ${identity || '1 = 0'} THEN 1 ELSE 0 END)
    FROM ${staged} JOIN ${sql.table(links[0].key.parent)} ${OLD} ON ${on} ${joins.join(' ')} WHERE ${any}`);
  return { changed: Number(changed), moved: Number(moved) };
}

/**
 * When one statement gives new keys to the rows of a table that refers to itself, the log shows each row with its
 * parent's old key. If the parent already has its new key in the target, the row keeps the value that the cascade gave
 * it. The log's own record of that cascade comes later.
 */
export async function keepCascaded({ key, child }: InnerLink, { on, moved }: StagedRows): Promise<void> {
  if (!moved) return;
  const { sql, target } = child.context;
  const [columns, referred] = [key.columns, key.parentColumns].map(named);
  const own = sql.table(key.table);
  const kept = columns
    .filter(({ name }) => !identityOf(child).includes(name))
    .map(
      (column) =>
        `${target.dialect.quote(column.name)} = (SELECT ${sql.column(OLD, column)} FROM ${own} ${OLD} WHERE ${on})`,
    );
  if (kept.length === 0) return;
  const isAbsent = (from: string): string =>
    `NOT EXISTS (SELECT 1 FROM ${from} p WHERE ${sql.equal('p', referred, NEW, columns)})`;
  await target.session.change(`UPDATE ${moved.sql} ${NEW} SET ${kept.join(', ')}
    WHERE ${sql.present(NEW, columns)} AND ${isAbsent(own)} AND ${isAbsent(moved.sql)}`);
}
