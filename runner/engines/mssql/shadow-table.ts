import { Failure, quoted } from '../../errors.js';
import { displayName } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import type { ShadowTable, TableName } from '../api/index.js';
import { type CatalogRow, isSet } from './catalog.js';
import { storableType } from './design.js';
import type { MssqlSession } from './session.js';
import { execute, objectId, qualified, quote } from './sql.js';

export const LONGEST_NAME = 128;

/**
 * SQL Server refuses a bulk load that misstates whether a column accepts NULL, so a work table keeps each column's NOT
 * NULL.
 */
export function createTable(table: TableName, columns: Column[]): string {
  const definitions = columns.map(
    (column) =>
      `${quote(column.name)} ${storableType(column)}${column.counter === undefined ? '' : ' IDENTITY'}${column.nullable ? '' : ' NOT'} NULL`,
  );
  return `CREATE TABLE ${qualified(table)} (${definitions.join(', ')})`;
}

export function planNewTable(table: TableName, work: TableName, columns: Column[], primaryKey: string[]): ShadowTable {
  const tooLong = [table, ...columns].find(({ name }) => name.length > LONGEST_NAME);
  if (tooLong) {
    const advice = 'Choose a shorter one with --targettable, or with an alias in --query.';
    throw new Failure(
      'INVALID_NAME',
      `The name ${quoted(tooLong.name)} is past SQL Server's limit of ${LONGEST_NAME} characters. ${advice}`,
      { side: 'target', table: displayName(table), column: tooLong === table ? undefined : tooLong.name },
    );
  }
  return {
    create: [createTable(work, columns)],
    finish: [],
    // The key is added after the rename, so that it is named after the table. No other session sees the table before
    // the commit.
    install: [
      execute('sp_rename', qualified(work), table.name, 'OBJECT'),
      ...(primaryKey.length > 0
        ? [`ALTER TABLE ${qualified(table)} ADD PRIMARY KEY (${primaryKey.map(quote).join(', ')})`]
        : []),
    ],
  };
}

/** These catalog flags mark features that SWITCH would refuse, or that a load into a shadow table would bypass. */
const TABLE_OBSTACLES = [
  'is_replicated',
  'is_merge_published',
  'is_tracked_by_cdc',
  'is_memory_optimized',
  'temporal_type',
  'ledger_type',
  'is_node',
  'is_edge',
  'is_filetable',
  'large_value_types_out_of_row',
  'text_in_row_limit',
];
const COLUMN_OBSTACLES = [
  'is_identity',
  'is_computed',
  'default_object_id',
  'rule_object_id',
  'is_sparse',
  'is_filestream',
  'is_rowguidcol',
  'xml_collection_id',
  'domain_name',
];
const INDEX_OBSTACLES = ['has_filter', 'is_disabled', 'ignore_dup_key'];

function obstacleIn(rows: CatalogRow[], flags: string[], whose: string): string | undefined {
  const flag = flags.find((name) => rows.some((row) => isSet(row[name])));
  return flag && `the catalog has ${flag} for ${whose}`;
}

/** Further obstacles to a swap, each as a condition on the table's id. */
const attached = (id: string): Record<string, string> => ({
  'it has triggers, checks or foreign keys': `EXISTS (SELECT 1 FROM sys.objects WHERE parent_object_id = ${id} AND type NOT IN ('PK', 'UQ'))`,
  'foreign keys refer to it': `OBJECTPROPERTY(${id}, 'TableHasForeignRef') = 1`,
  'it is partitioned or compressed': `EXISTS (SELECT 1 FROM sys.partitions WHERE object_id = ${id} AND (partition_number > 1 OR data_compression > 0))`,
  'it is not in the default filegroup': `EXISTS (SELECT 1 FROM sys.indexes WHERE object_id = ${id}
    AND data_space_id NOT IN (SELECT data_space_id FROM sys.data_spaces WHERE is_default = 1))`,
  'it has an index of a special kind': `EXISTS (SELECT 1 FROM sys.indexes WHERE object_id = ${id} AND type > 2)`,
  'its changes are tracked': `EXISTS (SELECT 1 FROM sys.change_tracking_tables WHERE object_id = ${id})`,
});

async function buildIndexes(
  session: MssqlSession,
  table: TableName,
  work: TableName,
  indexes: CatalogRow[],
): Promise<string[]> {
  const parts = await session.records(`SELECT *, COL_NAME(object_id, column_id) AS column_name FROM sys.index_columns
    WHERE object_id = ${objectId(table)} ORDER BY key_ordinal, index_column_id`);
  return indexes.map((index, i) => {
    const own = parts.filter(({ index_id }) => index_id === index.index_id);
    const keys = own
      .filter(({ key_ordinal }) => isSet(key_ordinal))
      .map((part) => quote(part.column_name!) + (isSet(part.is_descending_key) ? ' DESC' : ''));
    const included = own
      .filter(({ is_included_column }) => isSet(is_included_column))
      .map((part) => quote(part.column_name!));
    const name = quote(`${work.name}_${i}`);
    const kind = index.type === '1' ? 'CLUSTERED' : 'NONCLUSTERED';
    const constraint = isSet(index.is_primary_key) ? 'PRIMARY KEY' : isSet(index.is_unique_constraint) && 'UNIQUE';
    if (constraint)
      return `ALTER TABLE ${qualified(work)} ADD CONSTRAINT ${name} ${constraint} ${kind} (${keys.join(', ')})`;
    const include = included.length > 0 ? ` INCLUDE (${included.join(', ')})` : '';
    return `CREATE ${isSet(index.is_unique) ? 'UNIQUE ' : ''}${kind} INDEX ${name} ON ${qualified(work)} (${keys.join(', ')})${include}`;
  });
}

/** SWITCH gives the shadow table's pages to the table. The table itself stays, with its grants and its dependents. */
export async function planSwap(
  session: MssqlSession,
  table: TableName,
  work: TableName,
  facts: { table: CatalogRow; columns: CatalogRow[]; typed: Column[] },
): Promise<ShadowTable | string> {
  const id = objectId(table);
  const indexes = await session.records(
    `SELECT * FROM sys.indexes WHERE object_id = ${id} AND type > 0 AND is_hypothetical = 0 ORDER BY index_id`,
  );
  const cases = Object.entries(attached(id)).map(([reason, test]) => `WHEN ${test} THEN '${reason}'`);
  const obstacle =
    obstacleIn([facts.table], TABLE_OBSTACLES, 'it') ??
    obstacleIn(facts.columns, COLUMN_OBSTACLES, 'a column') ??
    obstacleIn(indexes, INDEX_OBSTACLES, 'an index') ??
    (facts.typed.some(({ generated }) => generated) ? 'it has a rowversion' : undefined) ??
    (await session.value(`SELECT CASE ${cases.join(' ')} END`));
  if (obstacle) return obstacle;
  return {
    create: [createTable(work, facts.typed)],
    finish: await buildIndexes(session, table, work, indexes),
    aliases: Object.fromEntries(indexes.map(({ name }, i) => [`${work.name}_${i}`, name!])),
    install: [
      `TRUNCATE TABLE ${qualified(table)}`,
      `ALTER TABLE ${qualified(work)} SWITCH TO ${qualified(table)}`,
      `DROP TABLE ${qualified(work)}`,
    ],
  };
}
