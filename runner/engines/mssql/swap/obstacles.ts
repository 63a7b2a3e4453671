import type { Column } from '../../../types/index.js';
import type { TableName } from '../../api/index.js';
import { type CatalogRow, isSet } from '../catalog.js';
import type { MssqlSession } from '../session.js';
import { objectId } from '../sql.js';
import { defaultOf, type Layout } from './layout.js';

/* What SWITCH would refuse, or a load into a shadow table would bypass. Each flag of the catalog has its words. */

type Flags = Record<string, string>;

const OF_TABLE: Flags = {
  is_replicated: 'it is replicated',
  is_merge_published: 'it is replicated',
  is_tracked_by_cdc: 'its changes are captured',
  is_memory_optimized: 'it is memory-optimized',
  temporal_type: 'it is a temporal table',
  ledger_type: 'it is a ledger table',
  is_node: 'it is a graph table',
  is_edge: 'it is a graph table',
  is_filetable: 'it is a FileTable',
  large_value_types_out_of_row: 'it stores large values out of row',
  text_in_row_limit: 'it stores text in row',
};
const OF_COLUMN: Flags = {
  rule_object_id: 'has a rule',
  is_sparse: 'is sparse',
  is_filestream: 'is a FILESTREAM',
  is_rowguidcol: 'is a ROWGUIDCOL',
  xml_collection_id: 'has an XML schema',
  domain_name: 'has an alias type',
};
const OF_INDEX: Flags = { is_disabled: 'is disabled', ignore_dup_key: 'ignores duplicate keys' };

const HIDDEN = 'cannot be read without VIEW DEFINITION';

/** The server prints a call of a user's function with its schema, and a built-in one without. */
const CALLS_FUNCTION = /\]\.\[/;

/** To copy such an expression takes REFERENCES on the function or the sequence, which a load into the table does not. */
const needsReferences = (expression: string): boolean =>
  CALLS_FUNCTION.test(expression) || /\bNEXT VALUE FOR\b/i.test(expression);

function ofExpression(expression: string | undefined): string | undefined {
  if (expression === undefined) return `has an expression that ${HIDDEN}`;
  return needsReferences(expression) ? 'is computed by a function' : undefined;
}

const flagged = (row: CatalogRow, flags: Flags): string | undefined =>
  Object.entries(flags).find(([flag]) => isSet(row[flag]))?.[1];

function ofColumn(layout: Layout, column: CatalogRow, typed: Column, isLoaded: boolean): string | undefined {
  if (isSet(column.is_computed)) return ofExpression(typed.expression);
  if (typed.generated) return 'is a rowversion';
  const flag = flagged(column, OF_COLUMN);
  if (flag !== undefined || isLoaded) return flag;
  // A shadow table would number its rows apart from the table, whose writers go on drawing ids.
  if (isSet(column.is_identity)) return 'is an identity that is not loaded';
  if (!isSet(column.default_object_id)) return undefined;
  const fallback = defaultOf(layout, column);
  if (!fallback) return 'has a default that cannot be copied';
  if (needsReferences(fallback)) return 'has a default from a function or a sequence';
}

function ofIndex(index: CatalogRow): string | undefined {
  if (Number(index.type) > 2) return `is of the kind ${index.type_desc}`;
  if (isSet(index.has_filter) && !index.filter_definition) return `has a filter that ${HIDDEN}`;
  return flagged(index, OF_INDEX);
}

function ofCheck({ is_disabled, is_not_for_replication, definition }: CatalogRow): string | undefined {
  if (isSet(is_disabled)) return 'is disabled';
  // The server never trusts such a check, so adding it to the shadow table is no proof that the rows meet it.
  if (isSet(is_not_for_replication)) return 'is NOT FOR REPLICATION';
  if (!definition) return HIDDEN;
  // The function might read the table, and would find its old rows there.
  if (CALLS_FUNCTION.test(definition)) return 'calls a function';
}

export function obstacleInLayout(layout: Layout, loaded: Column[]): string | undefined {
  const { table, columns, typed, indexes, checks } = layout;
  const named = (kind: string, name: string | undefined, fault: string | undefined): string | undefined =>
    fault && `its ${kind} ${name} ${fault}`;
  const isLoaded = ({ name }: Column): boolean => loaded.some((column) => column.name === name);
  const hasLargeValuesApart = isSet(table.lob_data_space_id) && table.lob_data_space_id !== indexes[0]?.data_space_id;
  return [
    flagged(table, OF_TABLE),
    indexes.some(({ space_type }) => space_type === 'PS') ? 'it is partitioned' : undefined,
    hasLargeValuesApart ? 'its large values are in a filegroup of their own' : undefined,
    ...typed.map((column, i) => named('column', column.name, ofColumn(layout, columns[i], column, isLoaded(column)))),
    ...indexes.map((index) => named('index', index.name, ofIndex(index))),
    ...checks.map((check) => named('check', check.name, ofCheck(check))),
  ].find(Boolean);
}

/** Finds the first of the other objects that stand in the way. */
export async function attachedObstacle(session: MssqlSession, table: TableName): Promise<string | undefined> {
  const id = objectId(table);
  const [attached] = await session.records(`SELECT name, type_desc FROM sys.objects
    WHERE parent_object_id = ${id} AND type NOT IN ('PK', 'UQ', 'C', 'D') ORDER BY name`);
  if (attached)
    return `it has the ${attached.type_desc?.toLowerCase().replace(/^sql_/, '').replaceAll('_', ' ')} ${attached.name}`;
  const found = await session.value(`SELECT CASE
    WHEN OBJECTPROPERTY(${id}, 'TableHasForeignRef') = 1 THEN 'foreign keys refer to it'
    WHEN OBJECTPROPERTY(${id}, 'TableHasActiveFulltextIndex') = 1 THEN 'it has a full-text index'
    WHEN EXISTS (SELECT 1 FROM sys.change_tracking_tables WHERE object_id = ${id}) THEN 'its changes are tracked' END`);
  return found ?? undefined;
}
