import { isDeepStrictEqual } from 'node:util';
import type { Target } from '../../engines/api/target.js';
import { Failure } from '../../errors.js';
import type { Migration, Table } from '../../migrate/migration.js';
import { matchName } from '../../sql/names.js';
import { additionsFor } from '../../transfer/plan/drift.js';
import { wantedColumns } from '../../transfer/plan/target-plan.js';
import type { Column, ColumnType } from '../../types/column.js';
import type { Wanted } from '../pipeline.js';

/* What a table of the target needs after its source has changed shape. */

interface Drift {
  /** What happened, each to follow the table's name. */
  findings: string[];
  additions: string[];
  /** They could lose data, so only the user runs them. */
  others: string[];
}

const labelsOf = (type: ColumnType): string[] | undefined => (type.kind === 'text' ? type.labels : undefined);

async function driftOf(migration: Migration, table: Table, { earlier }: Wanted, target: Target): Promise<Drift> {
  const { namer } = migration;
  const { dialect, ddl } = migration.target;
  const now = table.source.selection.columns;
  const wanted = wantedColumns(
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
    const newLabels =
      to && ddl.addLabel && labelsOf(to.type)?.length
        ? labelsOf(type)?.filter((label) => !labelsOf(to.type)!.includes(label))
        : [];
    if (!to) {
      drift.findings.push(`has a column ${name} that the target lacks`);
      drift.additions.push(...(await additionsFor({ session: target, dialect }, table.name, [wanted[i]])));
    } else if (newLabels?.length) {
      drift.findings.push(`has labels for ${name} that the target lacks`);
      drift.others.push(...newLabels.flatMap((label) => ddl.addLabel!(to, label).statements));
    } else if ((earlier?.columns.find((column) => column.name === name)?.native ?? native) !== native) {
      const [designed] = await target.designColumns(
        [wanted[i]],
        table.source.primaryKey.includes(name) ? [wanted[i].name] : [],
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

/** Gives the statements that `--addcolumns` allows, and fails with any others. A `forced` table goes into the columns as they are. */
export async function additionsDue(
  migration: Migration,
  wanted: Wanted[],
  { forced, addColumns }: { forced: Wanted[]; addColumns: boolean },
): Promise<string[]> {
  const additions: string[] = [];
  const problems: string[] = [];
  for (const [i, table] of migration.tables.entries()) {
    if (!table.exists) continue;
    const drift = await migration.targets.use((target) => driftOf(migration, table, wanted[i], target));
    const others = forced.includes(wanted[i]) ? [] : drift.others;
    const statements = [...(addColumns ? [] : drift.additions), ...others];
    additions.push(...drift.additions);
    if (statements.length === 0) continue;
    const instead =
      others.length > 0
        ? `--recopy ${table.label} goes on with the columns that the target has`
        : '--addcolumns adds new columns by itself';
    problems.push(
      `${table.label} ${drift.findings.join(', and ')}. In the target, run: ${statements.join('; ')}; then run this again. ${instead}.`,
    );
  }
  if (problems.length > 0) throw new Failure('COLUMN_MISMATCH', problems.join(' '));
  return additions;
}
