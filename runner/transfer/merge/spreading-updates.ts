import type { ForeignKey } from '../../engines/api/index.js';
import { Failure, unlessRefused } from '../../errors.js';
import { displayName, isSameTable, NEW, OLD } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import { aboutTarget } from '../failures.js';
import type { Load } from '../model.js';
import { differIn, keyTexts, matched, type Merge, nameOfKey } from './staged-sql.js';

/** The key of a row that the merge would give another value in the columns that the foreign key refers to. */
async function findChanged(merge: Merge, rows: string, key: ForeignKey): Promise<(string | null)[] | undefined> {
  const { target, dialect, plan, increment } = merge;
  const quote = (name: string): string => dialect.quote(name);
  const referred = merge.existing.columns.filter(({ name }) => key.parentColumns.includes(name));
  const feeds = ({ name }: Column): boolean =>
    referred.some(
      (column) => column.name === name || (column.generated && (column.expression?.includes(name) ?? true)),
    );
  const updated = plan.columns.filter((to) => feeds(to) && (to.type.kind === 'text' || !increment.key.includes(to)));
  if (updated.length === 0) return undefined;
  const emptied = updated.map(({ name }) => `${NEW}.${quote(name)} IS NULL AND ${OLD}.${quote(name)} IS NOT NULL`);
  const changed = `SELECT ${keyTexts(merge, OLD)} FROM ${matched(merge, rows)} WHERE (${[differIn(merge, updated, OLD, NEW), ...emptied].join(' OR ')})`;
  const [any] = await target.query(dialect.limit(changed, 1));
  if (!any) return undefined;
  const refers = key.columns.map((name, i) => `rowferry_child.${quote(name)} = ${OLD}.${quote(key.parentColumns[i])}`);
  const reaching = `${changed} AND EXISTS (SELECT 1 FROM ${dialect.table(key.table)} rowferry_child WHERE ${refers.join(' AND ')})`;
  // An account that may not read the other table has to assume that it refers to the row.
  return ((await unlessRefused(target.query(dialect.limit(reaching, 1)))) ?? [any])[0];
}

/** The key by which a change that starts at `key` leaves the run, after any cascades through the run's own tables. */
function exitOf(key: ForeignKey, run: Load[], passed: ForeignKey[] = []): ForeignKey | undefined {
  const child = run.find(({ plan }) => isSameTable(plan.table, key.table));
  if (!child) return key;
  return child.plan.increment?.guardedKeys
    .filter((next) => !passed.includes(next) && next.parentColumns.some((name) => key.columns.includes(name)))
    .map((next) => exitOf(next, run, [...passed, next]))
    .find(Boolean);
}

/** Fails if merging `rows` would change a table outside the `run`, through a foreign key's ON UPDATE action. */
export async function refuseSpreadingUpdates(merge: Merge, rows: string, run: Load[]): Promise<void> {
  for (const key of merge.increment.guardedKeys) {
    const exit = exitOf(key, run);
    const row = exit && (await findChanged(merge, rows, key));
    if (!row) continue;
    const wayOut =
      merge.spec.write.mode === 'Merge'
        ? 'Merge that table in the same run, or make this change in the target first.'
        : 'Make this change in the target first.';
    throw new Failure(
      'AFFECTS_OTHER_TABLES',
      `The ${merge.plan.publisher.route} changes ${key.parentColumns.join(', ')} in the row ${nameOfKey(merge, row)}, and so would also change ${displayName(exit.table)}, ` +
        `whose foreign key ${exit.name} is ON UPDATE ${exit.onUpdate}. ${wayOut}`,
      aboutTarget(merge.plan.table, { row: nameOfKey(merge, row) }),
    );
  }
}
