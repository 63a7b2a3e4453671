import type { Target } from '../engines/api/target.js';
import { Failure, quoted } from '../errors.js';
import { allowedKinds } from '../read/column-pairs.js';
import { chosenType, refuseUnknownColumns, type TableNames } from '../schemas/chosen-types.js';
import { nameInTarget } from '../schemas/naming.js';
import { displayName, matchName } from '../sql/names.js';
import { wantedColumns } from '../transfer/plan/target-plan.js';
import { type Column, integerOfBits, isNumber } from '../types/column.js';
import { commonType, keyFamilies, type Place } from './key-types.js';
import { alive, fail, type Migration, type Table } from './migration.js';

/** Whether the table is to get a design: it is missing, is to be dropped, or was made by this run and never filled. */
export function isDesigned({ spec }: Migration, { exists, done }: Table): boolean {
  if (!spec.tasks.includes('create') && !spec.tasks.includes('translate')) return false;
  if (!exists || (spec.dropTablesIfExists && !done.has('create'))) return true;
  return spec.tasks.includes('transfer') && !!done.get('create') && !done.has('transfer');
}

const namesOf = ({ facts, label }: Table): TableNames => [facts.name.name, label];

/** Takes the columns as the target has them. */
export async function adoptColumns({ namer }: Migration, table: Table, target: Target): Promise<void> {
  const { columns } = await target.describeTable(table.name);
  table.isAdopted = true;
  table.columns.clear();
  for (const { name } of table.source.selection.columns) {
    const found = matchName(namer.name(name), columns, (column) => column.name);
    if (found) table.columns.set(name, found);
  }
}

async function profiled({ spec, source, namer }: Migration, table: Table): Promise<Column[]> {
  const isForced = ({ name, type }: Column): boolean =>
    type.kind === 'decimal' &&
    !!type.unconstrained &&
    (!!spec.integerNames?.prefixes?.some((start) => name.toLowerCase().startsWith(start.toLowerCase())) ||
      !!spec.integerNames?.suffixes?.some((end) => name.toLowerCase().endsWith(end.toLowerCase())));
  const { columns } = table.source.selection;
  const allowed = allowedKinds(
    columns.map(({ name }) => [name, namer.name(name)]),
    spec.losses,
  );
  // A value that the profile missed has to fail the table, and these would let it in changed.
  const hidesMisfit = ({ type }: Column, i: number): boolean =>
    allowed[i].some((kind) => (isNumber(type) ? kind === 'round' || kind === 'outofrange' : kind === 'timeofday'));
  const open = columns.filter(
    (column, i) => !isForced(column) && !chosenType(spec, namesOf(table), column) && !hidesMisfit(column, i),
  );
  const sampling = {
    ...spec.profiling,
    estimatedRows: table.source.estimatedRows,
  };
  const found = await source.schemas.profile(source.session, table.facts.name, open, sampling);
  return columns.map((column) =>
    isForced(column) ? { ...column, holds: integerOfBits(64) } : (found[open.indexOf(column)] ?? column),
  );
}

async function wantedBy(migration: Migration, table: Table): Promise<Map<string, Column>> {
  const { namer, notes } = migration;
  const columns = await profiled(migration, table);
  const names = columns.map(({ name }) => namer.name(name));
  const identities = names.map((name) => namer.identity(name, 'column'));
  const second = identities.findIndex((identity, i) => identities.indexOf(identity) < i);
  if (second >= 0) {
    const pair = [identities.indexOf(identities[second]), second].map((i) => quoted(columns[i].name)).join(' and ');
    throw new Failure(
      'INVALID_NAME',
      `Columns ${pair} would both be named ${quoted(names[second])}. Rename one, or try another --namecase.`,
    );
  }
  for (const [was, name] of [
    [table.facts.name.name, table.name.name],
    ...columns.map(({ name }, i) => [name, names[i]]),
  ]) {
    if (name.length < namer.fold(was).length)
      notes.add(`the name ${was} in ${table.label} differs: it is cut to ${name}`);
  }
  const wanted = wantedColumns(
    { ...table.source, selection: { ...table.source.selection, columns } },
    names,
    migration.spec.losses,
  );
  return new Map(columns.map(({ name }, i) => [name, wanted[i]]));
}

function enumOf(migration: Migration, { facts }: Table, column: string): string | undefined {
  const { source, target } = migration;
  const { type, isArray } = facts.enumColumns?.find((entry) => entry.column === column) ?? {};
  const isMade =
    type && target.ddl.createEnum && source.facts.enums.some(({ name }) => displayName(name) === displayName(type));
  return isMade ? `${target.dialect.table(nameInTarget(migration, type)!)}${isArray ? '[]' : ''}` : undefined;
}

/** The columns of the unique keys, key by key. */
function uniqueKeysOf({ facts }: Table): string[][] {
  const indexes = facts.indexes.filter(({ unique, kind }) => unique && kind === 'sorted');
  return [
    ...facts.uniques.map(({ columns }) => columns),
    ...indexes.map(({ parts }) => parts.flatMap(({ column, prefix }) => (prefix ? [] : column))),
  ];
}

async function design(migration: Migration, table: Table, referred: string[], target: Target): Promise<void> {
  const wanted = [...table.columns];
  const key = table.facts.primaryKey?.columns ?? table.source.primaryKey;
  const designFor = (indexed: string[]): Promise<Column[]> =>
    target.designColumns(
      wanted.map(([, column]) => column),
      indexed.map((name) => table.columns.get(name)!.name),
    );
  const settled = new Set([...key, ...referred]);
  const designed = await designFor([...settled]);
  // The columns of the widest key have the least room each, so they are settled first.
  const uniques = migration.target.schemas.boundsUniqueKeys ? uniqueKeysOf(table) : [];
  for (const unique of uniques.sort((a, b) => b.length - a.length)) {
    const bounded = await designFor(unique);
    for (const [i, [name]] of wanted.entries())
      if (unique.includes(name) && !settled.has(name)) designed[i] = bounded[i];
    for (const name of unique) settled.add(name);
  }
  table.source.selection.columns.forEach((from, i) => {
    const native =
      chosenType(migration.spec, namesOf(table), from) ?? enumOf(migration, table, from.name) ?? designed[i].native;
    const nullable = key.includes(from.name)
      ? designed[i].nullable
      : wanted[i][1].nullable && (designed[i].nullable || referred.includes(from.name));
    table.columns.set(from.name, {
      ...designed[i],
      native,
      nullable,
      ...(native !== designed[i].native && { definition: 'chosen' }),
    });
  });
}

const columnAt = ({ table, column }: Place): Column => table.columns.get(column)!;

/** Gives all of a family the type of one that exists already, or was chosen for it, or else of the one referred to. */
function alignFamily(migration: Migration, places: Place[]): void {
  const live = places.filter((place) => !place.table.failure && columnAt(place));
  const model =
    live.find(({ table }, i) => i === 0 && !isDesigned(migration, table)) ??
    live.find((place) => columnAt(place).definition === 'chosen') ??
    live[0];
  for (const place of live.filter(({ table }) => isDesigned(migration, table))) {
    const { name, nullable, counter, definition } = columnAt(place);
    if (definition !== 'chosen') place.table.columns.set(place.column, { ...columnAt(model), name, nullable, counter });
  }
}

/** Gives every table its columns in the target: those that it has, or those that it will be made with. */
export async function translate(migration: Migration): Promise<void> {
  const { targets, spec, scope } = migration;
  const attempt = (table: Table, work: () => Promise<unknown>): Promise<unknown> =>
    work().catch((error: unknown) => (scope.run.signal.throwIfAborted(), fail(migration, table, 'translate', error)));
  refuseUnknownColumns(
    spec,
    migration.tables.map((table) => ({ names: namesOf(table), columns: table.source?.selection.columns })),
  );
  const designed = alive(migration).filter((table) => isDesigned(migration, table));
  for (const table of designed) await attempt(table, async () => (table.columns = await wantedBy(migration, table)));
  await Promise.all(
    alive(migration)
      .filter((table) => !isDesigned(migration, table))
      .map((table) =>
        attempt(table, async () => {
          if (!table.exists)
            throw new Failure(
              'NOT_FOUND',
              `The target has no table ${displayName(table.name)}. Add create to --tasklist.`,
            );
          await targets.use((target) => adoptColumns(migration, table, target));
        }),
      ),
  );

  // A target that gets no foreign keys may spell NULL in its types, which a family then cannot share.
  const { isBare } = migration.target.schemas;
  const families = keyFamilies(migration);
  const referred = new Map<Table, string[]>();
  for (const places of families) {
    const open = places.filter(({ table }) => isDesigned(migration, table));
    const type = commonType(open.map((place) => columnAt(place).type));
    // Without an engine, a column is designed from its neutral type.
    if (type) for (const place of open) Object.assign(columnAt(place), { type, engine: '', definition: undefined });
    if (!isBare) referred.set(places[0].table, [...(referred.get(places[0].table) ?? []), places[0].column]);
  }
  await targets.use(async (target) => {
    for (const table of designed.filter(({ failure }) => !failure))
      await attempt(table, () => design(migration, table, referred.get(table) ?? [], target));
  });
  if (!isBare) for (const places of families) alignFamily(migration, places);

  for (const table of alive(migration)) {
    table.write = { ...table.write, renamed: new Map([...table.columns].map(([from, { name }]) => [from, name])) };
    if (!isDesigned(migration, table)) continue;
    for (const from of table.source.selection.columns) {
      const to = table.columns.get(from.name)!;
      table.log[spec.tasks.length === 1 ? 'info' : 'debug'](
        `Column : ${from.name} ${from.native} -> ${to.name} ${to.native}`,
      );
    }
  }
}
