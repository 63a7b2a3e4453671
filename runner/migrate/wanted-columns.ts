import { Failure, quoted } from '../errors.js';
import { allowedKinds } from '../read/index.js';
import { chosenType } from '../schemas/index.js';
import { wantedColumns } from '../transfer/index.js';
import { type Column, integerOfBits, isNumber } from '../types/index.js';
import type { Migration } from './migration.js';
import type { MigrationSpec } from './spec.js';
import { namesOf, type Table } from './table.js';
/* Works out what each column of a new table has to hold, and what it is called. */

/** Whether the flags say that a decimal without sizes holds integers, by the start or the end of its name. */
function isNamedAsInteger({ integerNames = {} }: MigrationSpec, { name, type }: Column): boolean {
  if (type.kind !== 'decimal' || !type.unconstrained) return false;
  const { prefixes = [], suffixes = [] } = integerNames;
  const lowerName = name.toLowerCase();
  return (
    prefixes.some((prefix) => lowerName.startsWith(prefix.toLowerCase())) ||
    suffixes.some((suffix) => lowerName.endsWith(suffix.toLowerCase()))
  );
}

/** Samples the columns whose declared types say too little about their values, so that they can get narrower types. */
async function profileColumns({ spec, source, namer }: Migration, table: Table): Promise<Column[]> {
  const { columns } = table.source.selection;
  const allowed = allowedKinds(
    columns.map(({ name }) => [name, namer.name(name)]),
    spec.losses,
  );
  // A value that the sample missed, and that the narrower type cannot hold, has to fail the table. These allowances
  // would let it in changed, so a column that has one is not narrowed.
  const wouldChangeValues = ({ type }: Column, i: number): boolean =>
    allowed[i].some((kind) => (isNumber(type) ? kind === 'round' || kind === 'outofrange' : kind === 'timeofday'));
  const candidates = columns.filter(
    (column, i) =>
      !isNamedAsInteger(spec, column) && !chosenType(spec, namesOf(table), column) && !wouldChangeValues(column, i),
  );
  const sampling = { ...spec.profiling, estimatedRows: table.source.estimatedRows };
  const profiled = await source.schemas.profile(source.session, table.facts.name, candidates, sampling);
  return columns.map((column) =>
    isNamedAsInteger(spec, column)
      ? { ...column, holds: integerOfBits(64) }
      : (profiled[candidates.indexOf(column)] ?? column),
  );
}

/** Gives the columns' names in the target. It fails if two would be the same, and reports those that are cut short. */
function nameColumns({ namer, notes }: Migration, table: Table, columns: Column[]): string[] {
  const names = columns.map(({ name }) => namer.name(name));
  const identities = names.map((name) => namer.identity(name, 'column'));
  const second = identities.findIndex((identity, i) => identities.indexOf(identity) < i);
  if (second >= 0) {
    const pair = [identities.indexOf(identities[second]), second].map((i) => quoted(columns[i].name)).join(' and ');
    throw new Failure(
      'INVALID_NAME',
      `Columns ${pair} would both be named ${quoted(names[second])}. Rename one, or try another --namecase.`,
      { side: 'source', table: table.label, column: columns[second].name },
    );
  }
  const renamings = [[table.facts.name.name, table.name.name], ...columns.map(({ name }, i) => [name, names[i]])];
  for (const [original, name] of renamings) {
    if (name.length < namer.fold(original).length)
      notes.add(`the name ${original} in ${table.label} differs: it is cut to ${name}`);
  }
  return names;
}

/** Gives the columns that a new table needs, by their names in the source. They have no types of the target yet. */
export async function wantedColumnsOf(migration: Migration, table: Table): Promise<Map<string, Column>> {
  const columns = await profileColumns(migration, table);
  const plan = { ...table.source, selection: { ...table.source.selection, columns } };
  const wanted = wantedColumns(plan, nameColumns(migration, table, columns), migration.spec.losses);
  return new Map(columns.map(({ name }, i) => [name, wanted[i]]));
}
