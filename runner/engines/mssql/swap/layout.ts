import type { Column } from '../../../types/index.js';
import type { TableName } from '../../api/index.js';
import type { CatalogRow } from '../catalog.js';
import type { MssqlSession } from '../session.js';
import { objectId } from '../sql.js';

/** What the target's own description of a table has found. `columns` and `typed` are in the same order. */
export interface Described {
  table: CatalogRow;
  columns: CatalogRow[];
  typed: Column[];
}

/** All that SWITCH wants to be the same in both tables. The server hides an expression without VIEW DEFINITION. */
export interface Layout extends Described {
  /** The first is the heap or the clustered index, which holds the rows. */
  indexes: CatalogRow[];
  indexColumns: CatalogRow[];
  checks: CatalogRow[];
  defaults: CatalogRow[];
  computed: CatalogRow[];
}

export async function layoutOf(session: MssqlSession, table: TableName, described: Described): Promise<Layout> {
  const id = objectId(table);
  return {
    ...described,
    indexes:
      await session.records(`SELECT i.*, s.name AS space_name, s.type AS space_type, s.is_default AS in_default_space,
        p.data_compression, p.data_compression_desc
      FROM sys.indexes i LEFT JOIN sys.data_spaces s ON s.data_space_id = i.data_space_id
        LEFT JOIN sys.partitions p ON p.object_id = i.object_id AND p.index_id = i.index_id AND p.partition_number = 1
      WHERE i.object_id = ${id} AND i.is_hypothetical = 0 ORDER BY i.index_id`),
    indexColumns: await session.records(`SELECT *, COL_NAME(object_id, column_id) AS column_name FROM sys.index_columns
      WHERE object_id = ${id} ORDER BY key_ordinal, index_column_id`),
    checks: await session.records(`SELECT * FROM sys.check_constraints WHERE parent_object_id = ${id} ORDER BY name`),
    defaults: await session.records(`SELECT * FROM sys.default_constraints WHERE parent_object_id = ${id}`),
    computed: await session.records(`SELECT * FROM sys.computed_columns WHERE object_id = ${id}`),
  };
}

export const defaultOf = ({ defaults }: Layout, column: CatalogRow): string | undefined =>
  defaults.find(({ parent_column_id }) => parent_column_id === column.column_id)?.definition;
