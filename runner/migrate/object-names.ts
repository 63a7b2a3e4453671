import { digest } from '../digest/text-digest.js';
import type { TableName } from '../engines/api/catalog.js';
import type { ForeignKey } from '../engines/api/foreign-key.js';
import type { SchemaFacts } from '../engines/api/schema.js';
import type { Namer } from '../schemas/naming.js';

export type ObjectKind = 'key' | 'unique' | 'index' | 'constraint';

const ENDING = 7;

/** A key is both an index and a constraint, and some servers keep tables' names with either. */
const SPACES: Record<ObjectKind | 'table', string[]> = {
  table: ['index', 'constraint'],
  key: ['index', 'constraint'],
  unique: ['index', 'constraint'],
  index: ['index'],
  constraint: ['constraint'],
};

/** Names for indexes and constraints, which a source may repeat from table to table and the target may not. */
export class ObjectNames {
  /** The table that each name is in use on, or nothing for the name of a table. */
  readonly #users = new Map<string, string | undefined>();
  readonly #given = new Set<string>();

  constructor(
    private readonly namer: Namer,
    existing: SchemaFacts & { keys: ForeignKey[] },
    tables: TableName[],
  ) {
    const use = (table: TableName, kind: ObjectKind, name: string): void => {
      for (const id of this.#idsOf(table, kind, name)) this.#users.set(id, table.name);
    };
    for (const { name, primaryKey, uniques, indexes, checks } of existing.tables) {
      if (primaryKey) use(name, 'key', primaryKey.name);
      for (const unique of uniques) use(name, 'unique', unique.name);
      for (const index of indexes) use(name, 'index', index.name);
      for (const check of checks) use(name, 'constraint', check.name);
    }
    for (const key of existing.keys) use(key.table, 'constraint', key.name);
    for (const table of [...tables, ...[...existing.tables, ...existing.sequences].map(({ name }) => name)])
      for (const id of this.#idsOf(table, 'table', table.name)) this.#users.set(id, undefined);
  }

  #idsOf(table: TableName, kind: ObjectKind | 'table', name: string): string[] {
    const scope = this.namer.rules.namedPerTable?.includes(kind as never) ? table.name : '';
    return SPACES[kind].map((space) => [space, table.schema, scope, this.namer.identity(name, 'column')].join('\0'));
  }

  /** The same in every run, so that a later one finds what an earlier one made. */
  choose(table: TableName, kind: ObjectKind, original: string): string {
    const { namer } = this;
    const longer = namer.fold(`${table.name}_${original}`);
    const hashed = `${namer.cut(longer, ENDING)}_${namer.fold(digest(table.name, kind, original).slice(0, ENDING - 1))}`;
    const isFree = (id: string): boolean =>
      !this.#given.has(id) && (!this.#users.has(id) || this.#users.get(id) === table.name);
    const fits = (name: string): boolean => namer.cut(name) === name && this.#idsOf(table, kind, name).every(isFree);
    const name = [namer.fold(original), longer].find(fits) ?? hashed;
    for (const id of this.#idsOf(table, kind, name)) this.#given.add(id);
    return name;
  }
}
