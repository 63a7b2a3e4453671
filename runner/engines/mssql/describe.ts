import { notNull } from '../../codec/index.js';
import { indexParts, keyColumns, matchName } from '../../sql/index.js';
import {
  bareTable,
  type Catalog,
  type ForeignKey,
  type KeyAction,
  type SchemaFacts,
  type TableName,
  type TableSchema,
} from '../api/index.js';
import { type CatalogRow, isSet, type MssqlCatalog } from './catalog.js';
import { literal, quote } from './sql.js';

/** The index of each action is its number in the catalog. */
const ACTIONS: KeyAction[] = ['NO ACTION', 'CASCADE', 'SET NULL', 'SET DEFAULT'];
/** The index types for clustered and nonclustered indexes. */
const SORTED_TYPES = ['1', '2'];
const UNSEEN = ' (reading it needs VIEW DEFINITION)';
const NAME = String.raw`\[((?:[^\]]|\]\])*)\]`;
const NEXT_VALUE = new RegExp(String.raw`^\(*NEXT VALUE FOR (?:${NAME}\.)?${NAME}\)*$`, 'i');
const OTHER_OBJECTS: Record<string, string> = {
  V: 'view',
  SN: 'synonym',
  ...Object.fromEntries(['P', 'PC', 'FN', 'IF', 'TF', 'FS', 'FT', 'AF'].map((type) => [type, 'routine'])),
};
const TABLE_TRAITS = {
  temporal_type: 'the system versioning',
  is_memory_optimized: 'the memory optimization',
  is_node: 'the graph links',
  is_edge: 'the graph links',
};

const records = (catalog: Catalog, sql: string): Promise<CatalogRow[]> => (catalog as MssqlCatalog).records(sql);
const unquoted = (name: string): string => name.replaceAll(']]', ']');

/**
 * Joins the schema's tables as `t`. Without NOLOCK, the join would wait for every table that another transaction is
 * creating.
 */
const joinTables = (schema: string, id: string): string =>
  `JOIN sys.tables t WITH (NOLOCK) ON t.object_id = ${id} AND t.schema_id = SCHEMA_ID(${literal(schema)})`;

type Key = string | undefined;

function groupBy(rows: CatalogRow[], keyOf: (row: CatalogRow) => Key): Map<Key, CatalogRow[]> {
  const groups = new Map<Key, CatalogRow[]>();
  for (const row of rows) {
    const group = groups.get(keyOf(row)) ?? [];
    group.push(row);
    groups.set(keyOf(row), group);
  }
  return groups;
}

/**
 * Looks up the names of tables and columns as INFORMATION_SCHEMA spells them, since a transfer uses those spellings.
 */
class Spellings {
  private constructor(private readonly tables: Map<Key, CatalogRow[]>) {}

  static async of(catalog: Catalog, schemas: string[]): Promise<Spellings> {
    const rows = await records(
      catalog,
      `SELECT OBJECT_ID(QUOTENAME(TABLE_SCHEMA) + '.' + QUOTENAME(TABLE_NAME)) AS id, TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME, IS_NULLABLE
      FROM INFORMATION_SCHEMA.COLUMNS WITH (NOLOCK) WHERE TABLE_SCHEMA IN (${schemas.map(literal).join(', ')})`,
    );
    return new Spellings(groupBy(rows, ({ id }) => id));
  }

  /** Returns undefined if the account cannot see the table. */
  table(id: string | undefined): TableName | undefined {
    const [found] = this.tables.get(id) ?? [];
    return found && { schema: found.table_schema!, name: found.table_name! };
  }

  #find(id: string | undefined, name: string | undefined): CatalogRow | undefined {
    return matchName(name!, this.tables.get(id) ?? [], ({ column_name }) => column_name!);
  }

  column(id: string | undefined, name: string | undefined): string {
    return this.#find(id, name)?.column_name ?? name!;
  }

  isNullable(id: string | undefined, name: string): boolean {
    return this.#find(id, name)?.is_nullable === 'YES';
  }
}

/** Every fixed database role has an empty schema of its own, so only schemas that hold objects are listed. */
export async function listSchemas(catalog: Catalog): Promise<string[]> {
  const rows = notNull(
    await catalog.query(`SELECT name FROM sys.schemas WHERE name NOT IN ('sys', 'INFORMATION_SCHEMA')
    AND schema_id IN (SELECT schema_id FROM sys.objects WITH (NOLOCK) WHERE is_ms_shipped = 0) ORDER BY name`),
  );
  return rows.map(([name]) => name);
}

export async function foreignKeys(catalog: Catalog, schema: string): Promise<ForeignKey[]> {
  const rows = await records(
    catalog,
    `SELECT k.object_id, k.name, k.parent_object_id AS child, k.referenced_object_id AS parent, k.is_disabled, k.is_not_trusted,
      k.delete_referential_action, k.update_referential_action, SCHEMA_NAME(c.schema_id) AS own_schema,
      SCHEMA_NAME(p.schema_id) AS parent_schema, cc.name AS own_column, pc.name AS parent_column
    FROM sys.foreign_keys k WITH (NOLOCK) JOIN sys.foreign_key_columns f WITH (NOLOCK) ON f.constraint_object_id = k.object_id
      JOIN sys.tables c WITH (NOLOCK) ON c.object_id = k.parent_object_id
      JOIN sys.tables p WITH (NOLOCK) ON p.object_id = k.referenced_object_id
      JOIN sys.columns cc WITH (NOLOCK) ON cc.object_id = c.object_id AND cc.column_id = f.parent_column_id
      JOIN sys.columns pc WITH (NOLOCK) ON pc.object_id = p.object_id AND pc.column_id = f.referenced_column_id
    WHERE SCHEMA_ID(${literal(schema)}) IN (c.schema_id, p.schema_id) ORDER BY k.name, k.object_id, f.constraint_column_id`,
  );
  if (rows.length === 0) return [];
  const names = await Spellings.of(catalog, [...new Set(rows.flatMap((row) => [row.own_schema!, row.parent_schema!]))]);
  return [...groupBy(rows, ({ object_id }) => object_id).values()].flatMap((parts): ForeignKey[] => {
    const [key] = parts;
    const [table, parent] = [names.table(key.child), names.table(key.parent)];
    if (!table || !parent) return [];
    return [
      {
        name: key.name!,
        table,
        columns: parts.map(({ own_column }) => names.column(key.child, own_column)),
        parent,
        parentColumns: parts.map(({ parent_column }) => names.column(key.parent, parent_column)),
        onDelete: ACTIONS[Number(key.delete_referential_action)],
        onUpdate: ACTIONS[Number(key.update_referential_action)],
        mode: isSet(key.is_disabled) ? 'disabled' : isSet(key.is_not_trusted) ? 'untrusted' : 'trusted',
      },
    ];
  });
}

interface SchemaScan {
  catalog: Catalog;
  schema: string;
  names: Spellings;
  /** Runs a query whose rows have a table's `object_id`, and passes each row to `take` with that table. */
  each: (select: string, take: (table: TableSchema, row: CatalogRow) => void) => Promise<void>;
}

/** Tells whether an index's filter does nothing but allow repeated NULLs, as the unique keys of other engines do. */
function onlySkipsNulls(filter: string, columns: string[], nullable: string[]): boolean {
  const skipped = [...filter.matchAll(new RegExp(`${NAME} IS NOT NULL`, 'g'))].map(([, name]) => unquoted(name));
  const rest = filter.replace(new RegExp(`${NAME} IS NOT NULL|AND|[() ]`, 'g'), '');
  return !rest && skipped.every((name) => columns.includes(name)) && nullable.every((name) => skipped.includes(name));
}

async function describeIndexes({ catalog, schema, names, each }: SchemaScan): Promise<void> {
  const allParts = groupBy(
    await records(
      catalog,
      `SELECT k.object_id, k.index_id, k.key_ordinal, k.is_descending_key, k.is_included_column, c.name
      FROM sys.index_columns k WITH (NOLOCK) ${joinTables(schema, 'k.object_id')}
      JOIN sys.columns c WITH (NOLOCK) ON c.object_id = k.object_id AND c.column_id = k.column_id ORDER BY k.key_ordinal, k.index_column_id`,
    ),
    ({ object_id, index_id }) => `${object_id} ${index_id}`,
  );
  await each(
    `SELECT i.* FROM sys.indexes i WITH (NOLOCK) ${joinTables(schema, 'i.object_id')} WHERE i.type > 0 AND i.is_hypothetical = 0 ORDER BY i.name`,
    (table, index) => {
      const { object_id: id, filter_definition: filter } = index;
      const name = index.name!;
      if (isSet(index.is_disabled)) return void table.others.push(`disabled index ${name}`);
      if (isSet(index.has_filter) && !filter) return void table.others.push(`filtered index ${name}${UNSEEN}`);
      const found = allParts.get(`${id} ${index.index_id}`) ?? [];
      const parts = found
        .filter(({ key_ordinal }) => isSet(key_ordinal))
        .map((part) => ({ column: names.column(id, part.name), descending: isSet(part.is_descending_key) }));
      const included = found
        .filter((part) => isSet(part.is_included_column))
        .map((part) => names.column(id, part.name));
      const columns = parts.map(({ column }) => column);
      const nullable = columns.filter((column) => names.isNullable(id, column));
      const unique = isSet(index.is_unique);
      const nullsClash = unique && !filter && nullable.length > 0;
      if (isSet(index.is_primary_key)) return void (table.primaryKey = { name, columns });
      if (isSet(index.is_unique_constraint) || nullsClash)
        return void table.uniques.push({ name, columns, nullsClash });
      if (!SORTED_TYPES.includes(index.type ?? ''))
        return void table.indexes.push({ name, unique, kind: 'other', parts });
      const own = [
        indexParts({ quote }, { parts }),
        included.length > 0 ? ` INCLUDE ${keyColumns({ quote }, included)}` : '',
        filter ? ` WHERE ${filter}` : '',
      ].join('');
      const where = unique && filter && onlySkipsNulls(filter, columns, nullable) ? undefined : filter;
      table.indexes.push({ name, unique, kind: 'sorted', parts, where, own });
    },
  );
}

async function describeColumns({ schema, names, each }: SchemaScan): Promise<void> {
  await each(
    `SELECT c.object_id, c.name, c.is_computed, d.definition FROM sys.columns c WITH (NOLOCK) ${joinTables(schema, 'c.object_id')}
      LEFT JOIN sys.default_constraints d WITH (NOLOCK) ON d.parent_object_id = c.object_id AND d.parent_column_id = c.column_id
    WHERE c.is_computed = 1 OR c.default_object_id <> 0 ORDER BY c.column_id`,
    (table, { object_id, name, is_computed, definition }) => {
      const column = names.column(object_id, name);
      const [, sequenceSchema, sequence] = NEXT_VALUE.exec(definition ?? '') ?? [];
      if (isSet(is_computed)) table.others.push(`the expression that generates ${column}`);
      else if (definition === undefined) table.others.push(`the default of ${column}${UNSEEN}`);
      else if (sequence)
        table.defaults.push({
          column,
          sequence: { schema: unquoted(sequenceSchema ?? schema), name: unquoted(sequence) },
        });
      else if (!/^\(*NULL\)*$/i.test(definition)) table.defaults.push({ column, sql: definition });
    },
  );
  await each(
    `SELECT c.object_id, c.name, CAST(c.increment_value AS decimal(38,0)) AS step
    FROM sys.identity_columns c WITH (NOLOCK) ${joinTables(schema, 'c.object_id')}`,
    (table, { object_id, name, step }) =>
      void (step !== '1' && table.others.push(`the step of ${step} in the counter ${names.column(object_id, name)}`)),
  );
}

async function describeAttachments({ schema, each }: SchemaScan): Promise<void> {
  await each(
    `SELECT t.object_id, k.name, k.definition, k.is_disabled FROM sys.check_constraints k WITH (NOLOCK)
    ${joinTables(schema, 'k.parent_object_id')} ORDER BY k.name`,
    (table, { name, definition, is_disabled }) => {
      if (isSet(is_disabled)) table.others.push(`disabled check ${name}`);
      else if (definition === undefined) table.others.push(`check ${name}${UNSEEN}`);
      else table.checks.push({ name: name!, sql: definition });
    },
  );
  const attached = (what: string, view: string, id: string, condition = '1 = 1'): string =>
    `SELECT t.object_id, ${what} AS what FROM sys.${view} x WITH (NOLOCK) ${joinTables(schema, `x.${id}`)} WHERE ${condition}`;
  for (const select of [
    attached(`'trigger ' + x.name`, 'triggers', 'parent_id'),
    attached(`'the full-text index'`, 'fulltext_indexes', 'object_id'),
    attached(`'the partitioning'`, 'partitions', 'object_id', 'x.index_id <= 1 AND x.partition_number = 2'),
  ])
    await each(`${select} ORDER BY what`, (table, { what }) => table.others.push(what!));
}

async function describeOtherObjects(catalog: Catalog, schema: string): Promise<Omit<SchemaFacts, 'tables'>> {
  const here = `schema_id = SCHEMA_ID(${literal(schema)})`;
  const figures = ['current_value', 'increment', 'minimum_value', 'maximum_value'].map(
    (figure) => `CAST(${figure} AS decimal(38,0)) AS exact_${figure}`,
  );
  // Before SQL Server 2017, the catalog does not say whether the current value has been used, so it is assumed to be.
  const isUnused = (row: CatalogRow): boolean => 'last_used_value' in row && row.last_used_value === undefined;
  const sequences = await records(
    catalog,
    `SELECT *, ${figures.join(', ')} FROM sys.sequences WHERE ${here} ORDER BY name`,
  );
  const objects = notNull(
    await catalog.query(`SELECT RTRIM(type), name FROM sys.objects WITH (NOLOCK)
    WHERE ${here} AND is_ms_shipped = 0 AND type IN (${Object.keys(OTHER_OBJECTS).map(literal).join(', ')})`),
  );
  const types = await catalog.query(`SELECT name FROM sys.types WHERE ${here} AND is_user_defined = 1`);
  return {
    sequences: sequences.map((row) => {
      const [current, step, min, max] = [
        row.exact_current_value,
        row.exact_increment,
        row.exact_minimum_value,
        row.exact_maximum_value,
      ].map((figure) => BigInt(figure!));
      const following = isUnused(row) ? current : current + step;
      const cycles = isSet(row.is_cycling);
      const next = cycles && following > max ? min : cycles && following < min ? max : following;
      return {
        name: { schema, name: row.name! },
        next: `${next}`,
        increment: `${step}`,
        min: `${min}`,
        max: `${max}`,
        cycles,
      };
    }),
    enums: [],
    others: [
      ...objects.map(([type, name]) => `${OTHER_OBJECTS[type]} ${name}`),
      ...types.map(([name]) => `type ${name}`),
    ].sort(),
  };
}

export async function describe(catalog: Catalog, schema: string): Promise<SchemaFacts> {
  const names = await Spellings.of(catalog, [schema]);
  const tables = new Map<Key, TableSchema>();
  const external: string[] = [];
  for (const row of await records(
    catalog,
    `SELECT * FROM sys.tables WITH (NOLOCK) WHERE schema_id = SCHEMA_ID(${literal(schema)}) AND is_ms_shipped = 0 ORDER BY name`,
  )) {
    const name = names.table(row.object_id);
    const others = Object.entries(TABLE_TRAITS).flatMap(([flag, what]) => (isSet(row[flag]) ? what : []));
    if (isSet(row.is_external)) external.push(`external table ${row.name}`);
    else if (name) tables.set(row.object_id, { ...bareTable(name), others });
  }
  const each: SchemaScan['each'] = async (select, take) => {
    for (const row of await records(catalog, select)) {
      const table = tables.get(row.object_id);
      if (table) take(table, row);
    }
  };
  for (const part of [describeIndexes, describeColumns, describeAttachments])
    await part({ catalog, schema, names, each });
  const loose = await describeOtherObjects(catalog, schema);
  return { ...loose, tables: [...tables.values()], others: [...external, ...loose.others] };
}
