import type { ForeignKey } from '../engines/api/foreign-key.js';
import type { Remaking } from '../engines/api/schema.js';
import { Failure } from '../errors.js';
import { layersOf, linksAmong } from '../schemas/links.js';
import { nameInTarget, tableFinder } from '../schemas/naming.js';
import { displayName, idOf } from '../sql/names.js';
import { add, nameIn, type Present } from './additions.js';
import { alive, fail, finish, inTurns, type Migration, noteOn, type Table } from './migration.js';

const WEAKEST_FIRST: ForeignKey['mode'][] = ['disabled', 'untrusted', 'trusted'];

interface Wanted {
  table: Table;
  what: string;
  key: ForeignKey;
}

const signature = ({ table, columns, parent, parentColumns }: ForeignKey): string =>
  JSON.stringify([
    idOf(table),
    idOf(parent),
    columns.map((name, i) => `${name}\0${parentColumns[i]}`.toLowerCase()).sort(),
  ]).toLowerCase();

function wantedKeys(migration: Migration, present: Present): Wanted[] {
  const { source, spec, namer, notes } = migration;
  const tables = new Map(migration.tables.map((table) => [idOf(table.facts.name), table]));
  const findEarlier = tableFinder(
    present.tables.map(({ name }) => name),
    [],
  );
  const existing = new Set(present.keys.map(signature));

  const translate = (original: ForeignKey, table: Table): Wanted[] => {
    const what = `foreign key ${original.name}`;
    const name = present.names.choose(table.name, 'constraint', original.name);
    const referred = tables.get(idOf(original.parent));
    const elsewhere = nameInTarget(migration, original.parent);
    const parent = referred?.name ?? (elsewhere && findEarlier(elsewhere));
    if (!parent || referred?.failure) {
      const why = referred ? 'has failed; --resume adds it' : 'is not in the target';
      notes.add(`${what} of ${table.label}, as ${displayName(original.parent)} ${why}`);
      return [];
    }
    const key: ForeignKey = {
      ...original,
      name,
      table: table.name,
      columns: original.columns.map((column) => nameIn(table, column)),
      parent,
      parentColumns: original.parentColumns.map((column) => (referred ? nameIn(referred, column) : namer.name(column))),
      mode: WEAKEST_FIRST.find((mode) => mode === original.mode || mode === spec.fkMode)!,
    };
    return existing.has(signature(key)) ? [] : [{ table, what, key }];
  };
  return source.keys.flatMap((original) => {
    const table = tables.get(idOf(original.table));
    try {
      return table && !table.failure ? translate(original, table) : [];
    } catch (error) {
      fail(migration, table!, 'copy_fk', error);
      return [];
    }
  });
}

/** Makes the keys of each cycle deferrable. They are still checked at once, unless a transaction asks otherwise. */
function deferCycles(migration: Migration, present: Present, wanted: Wanted[]): void {
  const tables = alive(migration);
  const links = linksAmong(tables, ({ name }) => name, [...present.keys, ...wanted.map(({ key }) => key)]);
  for (const cycle of layersOf(tables, links).filter((layer) => layer.length > 1)) {
    const ids = new Set(cycle.map(({ name }) => idOf(name)));
    for (const { key } of wanted)
      if (ids.has(idOf(key.table)) && ids.has(idOf(key.parent))) key.deferrable ??= 'immediate';
  }
}

async function remake(migration: Migration, remaking: Remaking, wanted: Wanted[]): Promise<void> {
  const { targets, notes } = migration;
  const keys = wanted.map(({ key }) => key);
  const outcomes = await targets.use((session) => remaking.withKeys(session, keys));
  for (const { table, what, key } of wanted) {
    const outcome = outcomes.get(key)!;
    if (outcome instanceof Failure) fail(migration, table, 'copy_fk', outcome);
    else if (outcome.lacks) notes.add(noteOn(`${what} of ${table.label}`, outcome));
  }
}

export async function copyForeignKeys(migration: Migration, present: Present): Promise<void> {
  const { target, spec } = migration;
  const wanted = wantedKeys(migration, present);
  if (target.schemas.defersCycles) deferCycles(migration, present, wanted);
  if (target.schemas.remaking && !spec.dryRun) {
    await remake(migration, target.schemas.remaking, wanted);
  } else {
    await inTurns(
      wanted,
      ({ key }) => [idOf(key.table), idOf(key.parent)],
      ({ table, what, key }) =>
        add(migration, table, { what, ddl: target.ddl.addForeignKey(key) }).catch((error: unknown) =>
          fail(migration, table, 'copy_fk', error),
        ),
    );
  }
  for (const table of alive(migration)) finish(migration, table, 'copy_fk');
}
