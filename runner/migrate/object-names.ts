import { digest } from '../digest/index.js';
import type { ForeignKey, SchemaFacts, TableName } from '../engines/api/index.js';
import type { Namer } from '../schemas/index.js';

export type ObjectKind = 'key' | 'unique' | 'index' | 'constraint';

/** The length of the suffix that makes a name unique: an underscore and six digits of a hash. */
const SUFFIX_LENGTH = 7;

/**
 * The namespaces in which each kind of name has to be unique. A key is both an index and a constraint, and some servers
 * keep tables in one namespace with indexes or with constraints.
 */
const NAMESPACES: Record<ObjectKind | 'table', string[]> = {
  table: ['index', 'constraint'],
  key: ['index', 'constraint'],
  unique: ['index', 'constraint'],
  index: ['index'],
  constraint: ['constraint'],
};

/**
 * Chooses names for indexes and constraints. A source may use one name in several tables, and the target may not allow
 * that.
 */
export class ObjectNames {
  /**
   * Maps each name that the target uses to the table whose object has it, or to undefined if it names a table or
   * sequence.
   */
  readonly #owners = new Map<string, string | undefined>();
  /** The names that this run has chosen so far. */
  readonly #chosen = new Set<string>();

  constructor(
    private readonly namer: Namer,
    existing: SchemaFacts & { keys: ForeignKey[] },
    tables: TableName[],
  ) {
    const use = (table: TableName, kind: ObjectKind, name: string): void => {
      for (const id of this.#idsOf(table, kind, name)) this.#owners.set(id, table.name);
    };
    for (const { name, primaryKey, uniques, indexes, checks } of existing.tables) {
      if (primaryKey) use(name, 'key', primaryKey.name);
      for (const unique of uniques) use(name, 'unique', unique.name);
      for (const index of indexes) use(name, 'index', index.name);
      for (const check of checks) use(name, 'constraint', check.name);
    }
    for (const key of existing.keys) use(key.table, 'constraint', key.name);
    for (const table of [...tables, ...[...existing.tables, ...existing.sequences].map(({ name }) => name)])
      for (const id of this.#idsOf(table, 'table', table.name)) this.#owners.set(id, undefined);
  }

  #idsOf(table: TableName, kind: ObjectKind | 'table', name: string): string[] {
    const scope = this.namer.rules.namedPerTable?.some((perTable) => perTable === kind) ? table.name : '';
    return NAMESPACES[kind].map((space) =>
      [space, table.schema, scope, this.namer.identity(name, 'column')].join('\0'),
    );
  }

  /**
   * Takes the first free name of three: the original, the original after the table's name, or that with a hash. The
   * choice is the same in every run, so that a later run finds what an earlier one created.
   */
  choose(table: TableName, kind: ObjectKind, original: string): string {
    const { namer } = this;
    const longer = namer.fold(`${table.name}_${original}`);
    const hashed = `${namer.cut(longer, SUFFIX_LENGTH)}_${namer.fold(digest(table.name, kind, original).slice(0, SUFFIX_LENGTH - 1))}`;
    const isFree = (id: string): boolean =>
      !this.#chosen.has(id) && (!this.#owners.has(id) || this.#owners.get(id) === table.name);
    const fits = (name: string): boolean => namer.cut(name) === name && this.#idsOf(table, kind, name).every(isFree);
    const name = [namer.fold(original), longer].find(fits) ?? hashed;
    for (const id of this.#idsOf(table, kind, name)) this.#chosen.add(id);
    return name;
  }
}
