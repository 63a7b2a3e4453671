import type { Log } from '../../log/index.js';
import { planOneOfMany } from '../../read/index.js';
import { refuseUnknownColumns } from '../../schemas/index.js';
import { hasTable } from '../../sql/index.js';
import type { Context, SqlContext } from '../model.js';
import { namesOfSourceTable, warnOfIdleTypes } from '../plan/chosen-columns.js';
import { inSqlSource, locateTarget } from '../plan/target-plan.js';
import { withinProcess } from '../spec.js';
import { type Listed, listTables, specOf, type TableListSpec } from './listed-tables.js';

/* Checks the types that were chosen for a list of tables. A table that cannot be looked at fails later, by itself. */

type Specified = Listed & Pick<Context, 'spec'>;
type Sides = Pick<SqlContext, 'source' | 'target'>;

/** A run that repeats some tables with `--onlytables` keeps the entries for the others, so all tables count here. */
async function refuseUnknownInList({ source }: Sides, list: TableListSpec): Promise<void> {
  const { types } = list.shared.write;
  if (!types || types.columnType.length === 0) return;
  const tables: Parameters<typeof refuseUnknownColumns>[1] = [];
  for (const listed of await listTables(source.session, { ...list, onlyTables: undefined })) {
    const { table } = listed;
    const { read } = withinProcess(specOf(list, listed));
    const plan = table && (await planOneOfMany(source.session, source.dialect, read, { name: table }).catch(() => {}));
    tables.push({ names: table ? namesOfSourceTable(table) : [], columns: plan?.selection.columns });
  }
  refuseUnknownColumns(types, tables);
}

async function mayGetColumns({ source, target }: Sides, listed: Specified): Promise<boolean> {
  const { spec } = listed;
  if (spec.write.addColumns) return true;
  if (spec.write.mode !== 'Create') return false;
  const table = await locateTarget(target.session, inSqlSource(source.session, listed), spec).catch(() => {});
  return !table || !(await hasTable(target.session, table));
}

export async function checkListedTypes(
  sides: Sides,
  list: TableListSpec,
  tables: Specified[],
  log: Log,
): Promise<void> {
  await refuseUnknownInList(sides, list);
  const withTypes = tables.filter(({ spec }) => spec.write.types);
  for (const listed of withTypes) if (await mayGetColumns(sides, listed)) return;
  if (withTypes.length > 0) warnOfIdleTypes(log);
}
