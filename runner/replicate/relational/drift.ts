import { isDeepStrictEqual } from 'node:util';
import type { Target } from '../../engines/api/index.js';
import { Failure } from '../../errors.js';
import type { Migration, Table } from '../../migrate/index.js';
import { matchName } from '../../sql/index.js';
import { additionsFor, wantedColumns } from '../../transfer/index.js';
import type { Column, ColumnType } from '../../types/index.js';
import type { SelectedTable } from '../pipeline.js';

/* Works out the DDL that a target's table needs after the source's table has changed shape. */

interface Drift {
  /** What has changed. Each text follows the table's name in a message. */
  findings: string[];
  additions: string[];
  /** These statements could lose data, so only the user runs them. */
  others: string[];
}

const labelsOf = (type: ColumnType): string[] | undefined => (type.kind === 'text' ? type.labels : undefined);

async function driftOf(migration: Migration, table: Table, { earlier }: SelectedTable, target: Target): Promise<Drift> {
  const { namer } = migration;
  const { dialect, ddl } = migration.target;
  const now = table.source.selection.columns;
  const needed = wantedColumns(
    table.source,
    now.map(({ name }) => namer.name(name)),
    migration.spec.losses,
  );
  const present = (await target.describeTable(table.name)).columns;
  const alter = `ALTER TABLE ${dialect.table(table.name)}`;
  const drift: Drift = { findings: [], additions: [], others: [] };
  const inTarget = (name: string): Column | undefined => matchName(namer.name(name), present, (column) => column.name);

  for (const [i, { name, native, type }] of now.entries()) {
    const to = inTarget(name);
    const known = (to && labelsOf(to.type)) ?? [];
    const newLabels = known.length > 0 ? (labelsOf(type) ?? []).filter((label) => !known.includes(label)) : [];
    if (!to) {
      drift.findings.push(`has a column ${name} that the target lacks`);
      drift.additions.push(...(await additionsFor({ session: target, dialect }, table.name, [needed[i]])));
    } else if (ddl.addLabel && newLabels.length > 0) {
      drift.findings.push(`has labels for ${name} that the target lacks`);
      for (const label of newLabels) drift.others.push(...ddl.addLabel(to, label).statements);
    } else if ((earlier?.columns.find((column) => column.name === name)?.native ?? native) !== native) {
      const [designed] = await target.designColumns(
        [needed[i]],
        table.source.primaryKey.includes(name) ? [needed[i].name] : [],
      );
      if (isDeepStrictEqual(designed.type, to.type)) continue;
      drift.findings.push(`now has ${name} as ${native}`);
      const retyped = { ...designed, name: to.name, nullable: to.nullable };
      drift.others.push(`${alter} ${dialect.retypeColumn(retyped)}`);
    }
  }
  for (const { name } of earlier?.columns ?? []) {
    const to = now.every((column) => column.name !== name) && inTarget(name);
    if (!to || to.generated || [...table.columns.values()].some((column) => column.name === to.name)) continue;
    drift.findings.push(`no longer has the column ${name}`);
    drift.others.push(`${alter} DROP COLUMN ${dialect.quote(to.name)}`);
  }
  return drift;
}

/**
 * Returns the statements that `--addcolumns` allows, and fails if others are needed. A `forced` table is copied into
 * the columns that the target has.
 */
export async function additionsDue(
  migration: Migration,
  selected: SelectedTable[],
  { forced, addColumns }: { forced: SelectedTable[]; addColumns: boolean },
): Promise<string[]> {
  const additions: string[] = [];
  const problems = new Map<string, string>();
  for (const [i, table] of migration.tables.entries()) {
    if (!table.exists) continue;
    const drift = await migration.targets.use((target) => driftOf(migration, table, selected[i], target));
    const others = forced.includes(selected[i]) ? [] : drift.others;
    const statements = [...(addColumns ? [] : drift.additions), ...others];
    additions.push(...drift.additions);
    if (statements.length === 0) continue;
    const instead =
      others.length > 0
        ? `--recopy ${table.label} goes on with the columns that the target has`
        : '--addcolumns adds new columns by itself';
    problems.set(
      table.label,
      `${table.label} ${drift.findings.join(', and ')}. In the target, run: ${statements.join('; ')}; then run this again. ${instead}.`,
    );
  }
  if (problems.size === 0) return additions;
  const [table] = problems.size === 1 ? problems.keys() : [];
  throw new Failure('COLUMN_MISMATCH', [...problems.values()].join(' '), { table });
}
