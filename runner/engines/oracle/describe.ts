import { notNull } from '../../codec/index.js';
import {
  bareTable,
  type Catalog,
  type ForeignKey,
  type IndexPart,
  type Key,
  type KeyAction,
  type SchemaFacts,
  type TableSchema,
} from '../api/index.js';
import { literal, quote } from './sql.js';

/* Conditions, defaults and indexed expressions are LONGs, which can be selected but not compared, sorted or united. */

const NEXT_VALUE = /^(?:"([^"]+)"\.)?"([^"]+)"\."?nextval"?$/i;
const NOT_NULL = /^"([^"]+)" IS NOT NULL$/;
const COLUMN = /^"([^"]+)"$/;
const OTHER_OBJECTS = ['VIEW', 'MATERIALIZED VIEW', 'PROCEDURE', 'FUNCTION', 'PACKAGE', 'TYPE', 'SYNONYM', 'JOB'];

/** Another Oracle database generates the same `SYS_C` names for its own constraints, so the prefix is removed. */
export const portableName = (name: string): string => name.replace(/^SYS_(C\d+)$/, '$1');

const deferralOf = (deferrable: string, deferred: string): Key['deferrable'] =>
  deferrable !== 'DEFERRABLE' ? undefined : deferred === 'DEFERRED' ? 'deferred' : 'immediate';

/** Groups consecutive rows whose first two columns are equal. */
function runsOf<Row extends (string | null)[]>(rows: Row[]): Row[][] {
  const runs: Row[][] = [];
  for (const row of rows) {
    const run = runs.at(-1) ?? [];
    const [first] = run;
    if (first?.[0] === row[0] && first[1] === row[1]) run.push(row);
    else runs.push([row]);
  }
  return runs;
}

export async function listSchemas(catalog: Catalog): Promise<string[]> {
  const rows = notNull(
    await catalog.query(`SELECT username FROM all_users WHERE oracle_maintained = 'N' ORDER BY username`),
  );
  return rows.map(([name]) => name);
}

export async function foreignKeys(catalog: Catalog, schema: string): Promise<ForeignKey[]> {
  const rows = notNull(
    await catalog.query(`SELECT k.owner, k.constraint_name, c.column_name, p.column_name, k.table_name,
      p.owner, p.table_name, k.delete_rule, k.status, k.validated, k.deferrable, k.deferred
    FROM all_constraints k
    JOIN all_cons_columns c ON c.owner = k.owner AND c.constraint_name = k.constraint_name
    JOIN all_cons_columns p ON p.owner = k.r_owner AND p.constraint_name = k.r_constraint_name AND p.position = c.position
    WHERE k.constraint_type = 'R' AND (k.owner = ${literal(schema)} OR k.r_owner = ${literal(schema)})
    ORDER BY k.owner, k.constraint_name, c.position`),
  );
  return runsOf(rows).map((parts) => {
    const [owner, name, , , table, parentOwner, parent, onDelete, status, validated, deferrable, deferred] = parts[0];
    return {
      name,
      table: { schema: owner, name: table },
      columns: parts.map(([, , column]) => column),
      parent: { schema: parentOwner, name: parent },
      parentColumns: parts.map(([, , , column]) => column),
      onDelete: onDelete as KeyAction,
      onUpdate: 'NO ACTION',
      mode: status !== 'ENABLED' ? 'disabled' : validated === 'VALIDATED' ? 'trusted' : 'untrusted',
      deferrable: deferralOf(deferrable, deferred),
    };
  });
}

interface SchemaScan {
  catalog: Catalog;
  schema: string;
  /** The schema's name as a literal. */
  owner: string;
  tables: Map<string | null, TableSchema>;
}

/** A key that is not validated may hold NULLs and duplicates, so it is reported and not copied. */
async function describeKeys({ catalog, owner, tables }: SchemaScan): Promise<void> {
  const rows = notNull(
    await catalog.query(`SELECT k.table_name, k.constraint_name, c.column_name, k.constraint_type,
      k.status, k.validated, k.deferrable, k.deferred
    FROM all_constraints k JOIN all_cons_columns c ON c.owner = k.owner AND c.constraint_name = k.constraint_name
    WHERE k.owner = ${owner} AND k.constraint_type IN ('P', 'U') ORDER BY k.table_name, k.constraint_name, c.position`),
  );
  for (const parts of runsOf(rows)) {
    const [tableName, name, , type, status, validated, deferrable, deferred] = parts[0];
    const table = tables.get(tableName);
    if (!table) continue;
    const columns = parts.map(([, , column]) => column);
    const key = { name: portableName(name), columns, deferrable: deferralOf(deferrable, deferred) };
    if (validated !== 'VALIDATED')
      table.others.push(`${status === 'ENABLED' ? 'unvalidated' : 'disabled'} key ${name}`);
    else if (type === 'P') table.primaryKey = key;
    else table.uniques.push(key);
  }
}

/** Oracle also lists each NOT NULL as a check, so those are left out. */
async function describeChecks({ catalog, owner, tables }: SchemaScan): Promise<void> {
  const rows = await catalog.query(`SELECT table_name, constraint_name, status, search_condition
    FROM all_constraints WHERE owner = ${owner} AND constraint_type = 'C' ORDER BY table_name, constraint_name`);
  const required = new Set(
    (
      await catalog.query(`SELECT table_name, column_name FROM all_tab_cols WHERE owner = ${owner} AND nullable = 'N'`)
    ).map((names) => JSON.stringify(names)),
  );
  for (const [tableName, name, status, condition] of rows) {
    const table = tables.get(tableName);
    if (!table || required.has(JSON.stringify([tableName, NOT_NULL.exec(condition ?? '')?.[1]]))) continue;
    if (status !== 'ENABLED') table.others.push(`disabled check ${name}`);
    else table.checks.push({ name: portableName(name!), sql: condition!.trim() });
  }
}

/** Oracle lists a descending column as an expression that holds only the column's name. */
async function describeIndexes({ catalog, owner, tables }: SchemaScan): Promise<void> {
  const rows = await catalog.query(`SELECT i.owner, i.index_name, i.table_name, i.index_type, i.uniqueness,
      c.column_name, c.descend, e.column_expression
    FROM all_indexes i JOIN all_ind_columns c ON c.index_owner = i.owner AND c.index_name = i.index_name
    LEFT JOIN all_ind_expressions e
      ON e.index_owner = c.index_owner AND e.index_name = c.index_name AND e.column_position = c.column_position
    WHERE i.table_owner = ${owner} AND i.index_type NOT IN ('LOB', 'IOT - TOP', 'CLUSTER')
      AND NOT EXISTS (SELECT 1 FROM all_constraints k WHERE k.owner = i.table_owner AND k.table_name = i.table_name
        AND k.index_name = i.index_name AND k.constraint_type IN ('P', 'U') AND k.validated = 'VALIDATED')
    ORDER BY i.owner, i.index_name, c.column_position`);
  for (const found of runsOf(rows)) {
    const [, name, tableName, type, uniqueness] = found[0];
    const parts = found.flatMap(([, , , , , own, order, expression]): IndexPart[] => {
      const column = expression === null ? own! : COLUMN.exec(expression)?.[1];
      return column === undefined ? [] : [{ column, descending: order === 'DESC' }];
    });
    const isSorted = /NORMAL|BITMAP/.test(type!);
    const isPlain = isSorted && parts.length === found.length;
    const spelled = found.map(
      ([, , , , , own, order, expression]) => `${expression ?? quote(own!)}${order === 'DESC' ? ' DESC' : ''}`,
    );
    tables.get(tableName)?.indexes.push({
      name: name!,
      unique: uniqueness === 'UNIQUE',
      kind: isPlain ? 'sorted' : 'other',
      parts: isPlain ? parts : [],
      own: isSorted ? `(${spelled.join(', ')})` : undefined,
    });
  }
}

async function describeColumns({ catalog, schema, owner, tables }: SchemaScan): Promise<void> {
  const rows = await catalog.query(`SELECT table_name, column_name, virtual_column, default_on_null, data_default
    FROM all_tab_cols WHERE owner = ${owner} AND default_length > 0 AND identity_column = 'NO' AND user_generated = 'YES'
    ORDER BY table_name, internal_column_id`);
  for (const [tableName, name, virtual, onNull, text] of rows) {
    const [table, column, sql] = [tables.get(tableName), name!, text?.trim() ?? 'NULL'];
    if (!table || /^NULL$/i.test(sql)) continue;
    const [, sequenceSchema = schema, sequence] = NEXT_VALUE.exec(sql) ?? [];
    if (virtual === 'YES') table.others.push(`the expression that generates ${column}`);
    else
      table.defaults.push(
        sequence ? { column, sequence: { schema: sequenceSchema, name: sequence } } : { column, sql },
      );
    if (onNull === 'YES') table.others.push(`ON NULL in the default of ${column}`);
  }
}

async function describeAttachments({ catalog, owner, tables }: SchemaScan): Promise<void> {
  const rows =
    await catalog.query(`SELECT table_name, 'trigger ' || trigger_name FROM all_triggers WHERE table_owner = ${owner}
    UNION ALL SELECT object_name, 'policy ' || policy_name FROM all_policies WHERE object_owner = ${owner}
    UNION ALL SELECT table_name, 'the partitioning' FROM all_tables WHERE owner = ${owner} AND partitioned = 'YES'
    UNION ALL SELECT i.table_name, 'the step of ' || s.increment_by || ' in the counter ' || i.column_name
      FROM all_tab_identity_cols i JOIN all_sequences s ON s.sequence_owner = i.owner AND s.sequence_name = i.sequence_name
      WHERE i.owner = ${owner} AND s.increment_by <> 1
    ORDER BY 2`);
  // A trigger on the whole schema has no table.
  for (const [tableName, what] of rows) if (what !== null) tables.get(tableName)?.others.push(what);
}

export async function describe(catalog: Catalog, schema: string): Promise<SchemaFacts> {
  const owner = literal(schema);
  // Oracle also lists some of these objects as tables, so they are removed from the tables below.
  const others = notNull(
    await catalog.query(`SELECT LOWER(object_type), object_name FROM all_objects
      WHERE owner = ${owner} AND generated = 'N' AND object_type IN (${OTHER_OBJECTS.map(literal).join(', ')})
    UNION ALL SELECT 'external table', table_name FROM all_external_tables WHERE owner = ${owner}
    UNION ALL SELECT 'temporary table', table_name FROM all_tables WHERE owner = ${owner} AND temporary = 'Y'
    UNION ALL SELECT 'materialized view log', log_table FROM all_mview_logs WHERE log_owner = ${owner}
    ORDER BY 1, 2`),
  );
  const unstored = new Set(others.flatMap(([kind, name]) => (/table|materialized/.test(kind) ? name : [])));
  const names = (await catalog.listTables(schema, '')).filter((name) => !unstored.has(name)).sort();
  const tables = new Map(names.map((name) => [name, bareTable({ schema, name })]));
  for (const part of [describeKeys, describeChecks, describeIndexes, describeColumns, describeAttachments])
    await part({ catalog, schema, owner, tables });
  // `last_number` is past all the cached values, so it has not been used yet.
  const sequences = notNull(
    await catalog.query(`SELECT sequence_name, last_number, increment_by, min_value, max_value, cycle_flag
    FROM all_sequences WHERE sequence_owner = ${owner} AND SUBSTR(sequence_name, 1, 7) <> 'ISEQ$$_' ORDER BY sequence_name`),
  );
  return {
    tables: [...tables.values()],
    sequences: sequences.map(([name, next, increment, min, max, cycles]) => ({
      name: { schema, name },
      next,
      increment,
      min,
      max,
      cycles: cycles === 'Y',
    })),
    enums: [],
    others: others.map(([kind, name]) => `${kind} ${name}`),
  };
}
