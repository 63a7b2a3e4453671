import { notNull } from '../../codec/index.js';
import { isSameTable } from '../../sql/index.js';
import {
  bareTable,
  type Catalog,
  type ForeignKey,
  type Index,
  type SchemaFacts,
  type TableName,
  type TableSchema,
} from '../api/index.js';
import { HERE, isSequenceNamed, NEXT_VALUE } from './catalog.js';
import { literal } from './sql.js';

const NAME = String.raw`(?:"[^"]*")+|[^\s"().]+`;
const INDEX_OPENING = new RegExp(String.raw`^CREATE (?:UNIQUE )?INDEX (?:${NAME}) ON (?:${NAME})(?:\.(?:${NAME}))* ?`);
const COLUMN = new RegExp(`^(?:${NAME})$`);
const QUOTED = /'[^']*'|"[^"]*"/g;

const inSchema = (schema: string): string => `${HERE} AND schema_name = ${literal(schema)}`;
const list = (json: string): string[] => JSON.parse(json) as string[];

export async function listSchemas(catalog: Catalog): Promise<string[]> {
  const rows = notNull(await catalog.query(`SELECT schema_name FROM duckdb_schemas() WHERE ${HERE} ORDER BY 1`));
  return rows.map(([name]) => name);
}

/**
 * A foreign key cannot leave its schema. DuckDB reports the parent and the columns in the letter case in which they
 * were typed, so their real names are looked up.
 */
export async function foreignKeys(catalog: Catalog, schema: string): Promise<ForeignKey[]> {
  const spelled = (names: string, table: string): string =>
    `to_json(list_transform(${names}, lambda typed: list_filter(${table}.names, lambda own: lower(own) = lower(typed))[1]))`;
  const rows = notNull(
    await catalog.query(`
    WITH t AS (SELECT table_name AS name, list(column_name) AS names FROM duckdb_columns() WHERE ${inSchema(schema)} GROUP BY 1)
    SELECT constraint_name, c.name, ${spelled('constraint_column_names', 'c')}, p.name, ${spelled('referenced_column_names', 'p')}
    FROM duckdb_constraints() JOIN t c ON c.name = table_name JOIN t p ON lower(p.name) = lower(referenced_table)
    WHERE ${inSchema(schema)} AND constraint_type = 'FOREIGN KEY' ORDER BY 2, 1`),
  );
  return rows.map(([name, table, columns, parent, parentColumns]) => ({
    name,
    table: { schema, name: table },
    columns: list(columns),
    parent: { schema, name: parent },
    parentColumns: list(parentColumns),
    onDelete: 'NO ACTION',
    onUpdate: 'NO ACTION',
    mode: 'trusted',
  }));
}

/** Runs a query without NULLs whose first column is a table's name, and passes each row to `take` with that table. */
type Each = (select: string, take: (table: TableSchema, row: string[]) => void) => Promise<void>;

function describeConstraints(each: Each, schema: string): Promise<void> {
  return each(
    `SELECT table_name, constraint_type, constraint_name, to_json(constraint_column_names), coalesce(expression, '')
    FROM duckdb_constraints() WHERE ${inSchema(schema)} ORDER BY constraint_index`,
    (table, [type, name, columns, condition]) => {
      if (type === 'PRIMARY KEY') table.primaryKey = { name, columns: list(columns) };
      if (type === 'UNIQUE') table.uniques.push({ name, columns: list(columns) });
      if (type === 'CHECK') table.checks.push({ name, sql: condition });
    },
  );
}

function describeIndexes(each: Each, schema: string): Promise<void> {
  return each(
    `SELECT table_name, index_name, is_unique, to_json(expressions::VARCHAR[]), sql, names
    FROM duckdb_indexes() JOIN (SELECT table_oid, to_json(list(column_name)) AS names FROM duckdb_columns()
      WHERE ${inSchema(schema)} GROUP BY 1) USING (table_oid)
    WHERE ${inSchema(schema)} ORDER BY 2`,
    (table, [name, unique, expressions, sql, names]) => {
      const own = sql.replace(INDEX_OPENING, '').replace(/;$/, '');
      const parts = list(expressions).flatMap((part) => {
        const typed = COLUMN.test(part) && part.replace(/^"|"$/g, '').replaceAll('""', '"').toLowerCase();
        const column = list(names).find((candidate) => candidate.toLowerCase() === typed);
        return column === undefined ? [] : { column };
      });
      const kind: Index['kind'] = own.startsWith('(') && parts.length === list(expressions).length ? 'sorted' : 'other';
      table.indexes.push({ name, unique: unique === 'true', kind, parts, own });
    },
  );
}

/**
 * Finds each default in the database that uses a sequence. Such a default is treated as a counter if the sequence
 * serves only that column and has an increment of 1.
 */
async function findSequenceDefaults(
  catalog: Catalog,
): Promise<{ at: TableName; column: string; from: TableName; isCounter: boolean }[]> {
  const rows = notNull(
    await catalog.query(`
    WITH c AS (SELECT schema_name AS home, table_name, column_name, is_nullable, data_type,
        replace(regexp_extract(column_default, '^nextval\\(''(.*)''\\)$', 1), '''''', '''') AS spelled
      FROM duckdb_columns() WHERE ${HERE} AND spelled <> ''),
    d AS (SELECT * FROM c JOIN duckdb_sequences() ON ${HERE} AND ${isSequenceNamed('spelled', 'home')}
      QUALIFY row_number() OVER (PARTITION BY home, table_name, column_name ORDER BY schema_name = home DESC) = 1)
    SELECT home, table_name, column_name, schema_name, sequence_name, increment_by = 1 AND NOT cycle AND NOT is_nullable
      AND regexp_matches(data_type, '(INT|INTEGER|,0\\))$') AND count(*) OVER (PARTITION BY sequence_oid) = 1 FROM d`),
  );
  return rows.map(([home, table, column, schema, name, isCounter]) => ({
    at: { schema: home, name: table },
    column,
    from: { schema, name },
    isCounter: isCounter === 'true',
  }));
}

/**
 * A column keeps the labels of its enum but not the type's name, so it is given the first type with the same labels.
 */
function describeColumns(
  each: Each,
  schema: string,
  uses: Awaited<ReturnType<typeof findSequenceDefaults>>,
): Promise<void> {
  return each(
    `WITH e AS (SELECT 'ENUM(' || array_to_string(list_transform(labels, lambda l: '''' || replace(l, '''', '''''') || ''''), ', ') || ')'
      AS declared, min(type_name) AS name FROM duckdb_types() WHERE ${inSchema(schema)} AND logical_type = 'ENUM' AND NOT internal GROUP BY 1)
    SELECT table_name, column_name, coalesce(column_default, 'NULL'), is_generated, coalesce(e.name, ''),
      coalesce(data_type <> declared, false)
    FROM duckdb_columns() LEFT JOIN e ON data_type IN (declared, declared || '[]')
    WHERE ${inSchema(schema)} AND (column_default IS NOT NULL OR e.name IS NOT NULL) ORDER BY column_index`,
    (table, [column, sql, generated, enumName, isArray]) => {
      const use = uses.find((found) => isSameTable(found.at, table.name) && found.column === column);
      if (generated === 'true') table.others.push(`the expression that generates ${column}`);
      else if (use && !use.isCounter) table.defaults.push({ column, sequence: use.from });
      else if (!use && sql !== 'NULL') table.defaults.push({ column, sql });
      if (enumName !== '')
        (table.enumColumns ??= []).push({ column, type: { schema, name: enumName }, isArray: isArray === 'true' });
    },
  );
}

async function describeOtherObjects(
  catalog: Catalog,
  schema: string,
  counters: TableName[],
): Promise<Omit<SchemaFacts, 'tables'>> {
  const here = inSchema(schema);
  const sequences = notNull(
    await catalog.query(`SELECT sequence_name, ${NEXT_VALUE}, increment_by, min_value, max_value, cycle
    FROM duckdb_sequences() WHERE ${here} ORDER BY 1`),
  );
  const enums = notNull(
    await catalog.query(`SELECT type_name, to_json(labels) FROM duckdb_types()
    WHERE ${here} AND NOT internal AND logical_type = 'ENUM' ORDER BY 1`),
  );
  const others = notNull(
    await catalog.query(`SELECT 'view ' || view_name FROM duckdb_views() WHERE ${here} AND NOT internal
    UNION SELECT 'macro ' || function_name FROM duckdb_functions() WHERE ${here} AND NOT internal
    UNION SELECT 'type ' || type_name FROM duckdb_types() WHERE ${here} AND NOT internal AND logical_type <> 'ENUM' ORDER BY 1`),
  );
  return {
    sequences: sequences
      .map(([name, next, increment, min, max, cycles]) => ({
        name: { schema, name },
        next,
        increment,
        min,
        max,
        cycles: cycles === 'true',
      }))
      .filter(({ name }) => !counters.some((counter) => isSameTable(counter, name))),
    enums: enums.map(([name, labels]) => ({ name: { schema, name }, labels: list(labels) })),
    others: others.map(([what]) => what),
  };
}

export async function describe(catalog: Catalog, schema: string): Promise<SchemaFacts> {
  const tables = new Map<string, TableSchema>();
  for (const [name, sql] of notNull(
    await catalog.query(`SELECT table_name, sql FROM duckdb_tables() WHERE ${inSchema(schema)} ORDER BY 1`),
  )) {
    const others = sql.replace(QUOTED, '').includes(' COLLATE ') ? ['the collations'] : [];
    tables.set(name, { ...bareTable({ schema, name }), others });
  }
  const each: Each = async (select, take) => {
    for (const [name, ...row] of notNull(await catalog.query(select))) {
      const table = tables.get(name);
      if (table) take(table, row);
    }
  };
  const uses = await findSequenceDefaults(catalog);
  await describeConstraints(each, schema);
  await describeIndexes(each, schema);
  await describeColumns(each, schema, uses);
  await each(
    `SELECT table_name, trigger_name FROM duckdb_triggers() WHERE ${inSchema(schema)} ORDER BY 2`,
    (table, [name]) => table.others.push(`trigger ${name}`),
  );
  const counters = uses.flatMap(({ from, isCounter }) => (isCounter ? from : []));
  return { tables: [...tables.values()], ...(await describeOtherObjects(catalog, schema, counters)) };
}
