import type { Column } from '../../../types/index.js';
import type { ShadowTable, TableName } from '../../api/index.js';
import { type CatalogRow, isSet } from '../catalog.js';
import type { MssqlSession } from '../session.js';
import { columnDefinition } from '../shadow-table.js';
import { qualified, quote } from '../sql.js';
import { defaultOf, type Described, type Layout, layoutOf } from './layout.js';
import { attachedObstacle, obstacleInLayout } from './obstacles.js';

const HEAP = '0';
const CLUSTERED = '1';

function withOptions({ data_compression, data_compression_desc, fill_factor, is_padded }: CatalogRow): string {
  const options = [
    ...(isSet(data_compression) ? [`DATA_COMPRESSION = ${data_compression_desc}`] : []),
    ...(isSet(fill_factor) ? [`FILLFACTOR = ${fill_factor}`] : []),
    ...(isSet(is_padded) ? ['PAD_INDEX = ON'] : []),
  ];
  return options.length > 0 ? ` WITH (${options.join(', ')})` : '';
}

/** Unless it is told otherwise, the server puts a table in the default filegroup, and an index where the table is. */
function placeOf(index: CatalogRow, { indexes: [rows] }: Layout): string {
  const isUsual = isSet(index.in_default_space) && isSet(rows.in_default_space);
  return isUsual || index.space_name === undefined ? '' : ` ON ${quote(index.space_name)}`;
}

/** SWITCH does not compare defaults, so only those that the load relies on are copied. */
function createShadow(work: TableName, layout: Layout, loaded: Column[]): string {
  const definitions = layout.typed.map((column, i) => {
    const computed = layout.computed.find(({ name }) => name === column.name);
    if (computed) {
      const stored = isSet(computed.is_persisted) ? ` PERSISTED${column.nullable ? '' : ' NOT NULL'}` : '';
      return `${quote(column.name)} AS ${column.expression}${stored}`;
    }
    const fallback = !loaded.some(({ name }) => name === column.name) && defaultOf(layout, layout.columns[i]);
    return columnDefinition(column) + (fallback ? ` DEFAULT ${fallback}` : '');
  });
  const [rows] = layout.indexes;
  const { data_compression, data_compression_desc } = rows;
  const options = rows.type === HEAP ? withOptions({ data_compression, data_compression_desc }) : '';
  return `CREATE TABLE ${qualified(work)} (${definitions.join(', ')})${placeOf(rows, layout)}${options}`;
}

function buildIndex(work: TableName, name: string, index: CatalogRow, layout: Layout): string {
  const own = layout.indexColumns.filter(({ index_id }) => index_id === index.index_id);
  const keys = own
    .filter(({ key_ordinal }) => isSet(key_ordinal))
    .map((part) => quote(part.column_name!) + (isSet(part.is_descending_key) ? ' DESC' : ''));
  const included = own
    .filter(({ is_included_column }) => isSet(is_included_column))
    .map((part) => quote(part.column_name!));
  const kind = index.type === CLUSTERED ? 'CLUSTERED' : 'NONCLUSTERED';
  const storage = withOptions(index) + placeOf(index, layout);
  const constraint = isSet(index.is_primary_key) ? 'PRIMARY KEY' : isSet(index.is_unique_constraint) && 'UNIQUE';
  if (constraint)
    return `ALTER TABLE ${qualified(work)} ADD CONSTRAINT ${name} ${constraint} ${kind} (${keys.join(', ')})${storage}`;
  const include = included.length > 0 ? ` INCLUDE (${included.join(', ')})` : '';
  const filter = index.filter_definition ? ` WHERE ${index.filter_definition}` : '';
  return `CREATE ${isSet(index.is_unique) ? 'UNIQUE ' : ''}${kind} INDEX ${name} ON ${qualified(work)} (${keys.join(', ')})${include}${filter}${storage}`;
}

/** SWITCH looks at no row, so the server checks them all here. */
function addCheck(work: TableName, name: string, { definition }: CatalogRow): string {
  return `ALTER TABLE ${qualified(work)} WITH CHECK ADD CONSTRAINT ${name} CHECK (${definition})`;
}

/**
 * SWITCH gives the shadow table's pages to the table. The table itself stays, with its owner, grants, options,
 * statistics, extended properties and dependents.
 */
export async function planSwap(
  session: MssqlSession,
  table: TableName,
  work: TableName,
  described: Described,
  loaded: Column[],
): Promise<ShadowTable | string> {
  const layout = await layoutOf(session, table, described);
  if (layout.indexes.length === 0) return 'the catalog does not show how it is stored';
  const obstacle = obstacleInLayout(layout, loaded) ?? (await attachedObstacle(session, table));
  if (obstacle) return obstacle;
  const indexes = layout.indexes.filter(({ type }) => type !== HEAP);
  const nameOf = (i: number): string => `${work.name}_${i}`;
  return {
    create: [createShadow(work, layout, loaded)],
    finish: [
      ...indexes.map((index, i) => buildIndex(work, quote(nameOf(i)), index, layout)),
      ...layout.checks.map((check, i) => addCheck(work, quote(nameOf(indexes.length + i)), check)),
    ],
    aliases: Object.fromEntries([...indexes, ...layout.checks].map(({ name }, i) => [nameOf(i), name!])),
    install: [
      `TRUNCATE TABLE ${qualified(table)}`,
      `ALTER TABLE ${qualified(work)} SWITCH TO ${qualified(table)}`,
      `DROP TABLE ${qualified(work)}`,
    ],
  };
}
