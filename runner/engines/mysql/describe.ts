import { notNull } from '../../codec/index.js';
import { askEach } from '../../connection/index.js';
import {
  bareTable,
  type Catalog,
  type Default,
  type ForeignKey,
  type Index,
  type KeyAction,
  type SchemaFacts,
  type Sequence,
  type TableSchema,
} from '../api/index.js';
import type { MysqlCatalog } from './catalog.js';
import { literal, qualified, quote } from './sql.js';

const INDEX_KINDS: Record<string, Index['kind']> = { FULLTEXT: 'fulltext', SPATIAL: 'spatial' };

export const isMariaDb = ({ version }: Catalog): boolean => version.includes('MariaDB');

export async function listSchemas(catalog: Catalog): Promise<string[]> {
  const rows = await catalog.query(`SELECT SCHEMA_NAME FROM information_schema.SCHEMATA
    WHERE SCHEMA_NAME NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema') ORDER BY 1`);
  return notNull(rows).flat();
}

/** If information_schema views are joined, the server fills them again for each row. So the parts are matched here. */
async function keysOwnedIn(catalog: Catalog, schema: string): Promise<ForeignKey[]> {
  const parts = notNull(
    await catalog.query(`
    SELECT TABLE_NAME, CONSTRAINT_NAME, COLUMN_NAME, REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME, REFERENCED_COLUMN_NAME
    FROM information_schema.KEY_COLUMN_USAGE WHERE TABLE_SCHEMA = ${literal(schema)} AND REFERENCED_TABLE_NAME IS NOT NULL
    ORDER BY 1, 2, ORDINAL_POSITION`),
  );
  const keys = new Map<string, ForeignKey>();
  for (const [table, name, column, parentSchema, parent, parentColumn] of parts) {
    const id = JSON.stringify([table, name]);
    const key = keys.get(id) ?? {
      name,
      table: { schema, name: table },
      columns: [],
      parent: { schema: parentSchema, name: parent },
      parentColumns: [],
      ...(await actionsOf(catalog, schema, table, name)),
      mode: 'trusted',
    };
    key.columns.push(column);
    key.parentColumns.push(parentColumn);
    keys.set(id, key);
  }
  return [...keys.values()];
}

/** REFERENTIAL_CONSTRAINTS is empty for an account with SELECT alone, which may still read a table's definition. */
async function actionsOf(
  catalog: Catalog,
  schema: string,
  table: string,
  name: string,
): Promise<Pick<ForeignKey, 'onDelete' | 'onUpdate'>> {
  const line = (await constraintsOf(catalog, schema, table)).get(name) ?? '';
  const rules = /\)((?: ON (?:DELETE|UPDATE) [A-Z ]+)*)$/.exec(line)?.[1] ?? '';
  const on = (event: string): KeyAction =>
    (new RegExp(`ON ${event} (CASCADE|SET NULL|SET DEFAULT|RESTRICT)`).exec(rules)?.[1] ?? 'NO ACTION') as KeyAction;
  return { onDelete: on('DELETE'), onUpdate: on('UPDATE') };
}

async function definitionOf(catalog: Catalog, schema: string, name: string): Promise<string[]> {
  const shown = await (catalog as MysqlCatalog).queryIfAllowed(`SHOW CREATE TABLE ${qualified({ schema, name })}`);
  return (shown?.[0][1] ?? '').split('\n').map((line) => line.replace(/,$/, ''));
}

const unquoted = (name: string): string => name.slice(1, -1).replaceAll(name[0].repeat(2), name[0]);
const NAME = '(`(?:[^`]|``)+`|"(?:[^"]|"")+")';
const CONSTRAINT = new RegExp(`^ {2}CONSTRAINT ${NAME} (.*)$`, 's');
const COLUMN_CHECK = new RegExp(`^ {2}${NAME} (?:'(?:[^'\\\\]|\\\\.)*'|[^'])*? CHECK \\((.*)\\)$`, 's');

async function constraintsOf(catalog: Catalog, schema: string, table: string): Promise<Map<string, string>> {
  const found = (await definitionOf(catalog, schema, table)).map((line) => CONSTRAINT.exec(line));
  return new Map(found.filter((match) => match !== null).map(([, name, rest]) => [unquoted(name), rest]));
}

export async function foreignKeys(catalog: Catalog, schema: string): Promise<ForeignKey[]> {
  const others = notNull(
    await catalog.query(`SELECT DISTINCT TABLE_SCHEMA FROM information_schema.KEY_COLUMN_USAGE
    WHERE REFERENCED_TABLE_SCHEMA = ${literal(schema)} AND TABLE_SCHEMA <> ${literal(schema)}`),
  );
  const keys = await keysOwnedIn(catalog, schema);
  for (const [other] of others)
    keys.push(...(await keysOwnedIn(catalog, other)).filter(({ parent }) => parent.schema === schema));
  return keys;
}

async function describeIndexes(catalog: Catalog, schema: string, tables: Map<string, TableSchema>): Promise<void> {
  const parts = await catalog.query(`
    SELECT TABLE_NAME, INDEX_NAME, NON_UNIQUE, INDEX_TYPE, COLUMN_NAME, COLLATION, SUB_PART FROM information_schema.STATISTICS
    WHERE TABLE_SCHEMA = ${literal(schema)} ORDER BY 1, 2, SEQ_IN_INDEX`);
  for (const [table, name, nonUnique, type, column, order, prefix] of parts) {
    const indexes = tables.get(table!)?.indexes ?? [];
    const index: Index = indexes.find((found) => found.name === name) ?? {
      name: name!,
      unique: nonUnique === '0',
      kind: INDEX_KINDS[type!] ?? 'sorted',
      parts: [],
    };
    if (!indexes.includes(index)) indexes.push(index);
    if (column === null) index.kind = 'other';
    else
      index.parts.push({
        column,
        descending: order === 'D',
        prefix: prefix !== null && index.kind === 'sorted' ? Number(prefix) : undefined,
      });
  }
  for (const table of tables.values()) {
    const keyOf = ({ name, parts }: Index): { name: string; columns: string[] } => ({
      name: name === 'PRIMARY' ? `${table.name.name}_pkey` : name,
      columns: parts.map(({ column }) => column),
    });
    const primary = table.indexes.find(({ name }) => name === 'PRIMARY');
    const uniques = table.indexes.filter(
      (index) =>
        index !== primary && index.unique && index.kind === 'sorted' && !index.parts.some(({ prefix }) => prefix),
    );
    table.primaryKey = primary && keyOf(primary);
    for (const { column, prefix } of primary?.parts ?? [])
      if (prefix) table.others.push(`the primary key's prefix length (${prefix}) for ${column}`);
    table.uniques = uniques.map(keyOf);
    table.indexes = table.indexes.filter((index) => index !== primary && !uniques.includes(index));
  }
}

const inQuotes = (text: string): string => `'${text.replaceAll('\\', '\\\\').replaceAll("'", "''")}'`;

/** MariaDB prints a default as SQL. MySQL prints a constant bare, and an expression with its quotes escaped. */
function defaultSql(catalog: Catalog, printed: string, extra: string, type: string): string {
  if (isMariaDb(catalog) || type === 'bit' || printed.startsWith('0x')) return printed;
  return extra.includes('DEFAULT_GENERATED') ? printed.replace(/\\(['\\])/g, '$1') : inQuotes(printed);
}

async function describeColumns(catalog: Catalog, schema: string, tables: Map<string, TableSchema>): Promise<void> {
  const columns = await catalog.query(`
    SELECT TABLE_NAME, COLUMN_NAME, COLUMN_DEFAULT, EXTRA, DATA_TYPE FROM information_schema.COLUMNS
    WHERE TABLE_SCHEMA = ${literal(schema)} AND (COLUMN_DEFAULT IS NOT NULL OR EXTRA <> '') ORDER BY 1, ORDINAL_POSITION`);
  for (const [name, column, printed, extra, type] of columns as [string, string, string | null, string, string][]) {
    const table = tables.get(name);
    if (!table) continue;
    if (/(VIRTUAL|STORED) GENERATED/.test(extra)) table.others.push(`the expression that generates ${column}`);
    if (extra.includes('INVISIBLE')) table.others.push(`INVISIBLE on ${column}`);
    const given = printed !== null && !(printed === 'NULL' && isMariaDb(catalog));
    const fallback: Default = {
      column,
      sql: given ? defaultSql(catalog, printed, extra, type) : undefined,
      onUpdate: /on update (\S+)/i.exec(extra)?.[1],
    };
    const [, sequenceSchema, sequence] = new RegExp(`^nextval\\(${NAME}\\.${NAME}\\)$`).exec(fallback.sql ?? '') ?? [];
    if (sequence) {
      table.defaults.push({ column, sequence: { schema: unquoted(sequenceSchema), name: unquoted(sequence) } });
      continue;
    }
    // The catalog shows "?" for a character past U+FFFF, and for a byte that is not text.
    if (/^'.*\?/s.test(fallback.sql ?? '')) {
      const [row] = await catalog.query(`SELECT DEFAULT(${quote(column)}) FROM ${qualified(table.name)} LIMIT 1`);
      const known = row !== undefined && /char|text|enum|set/.test(type);
      fallback.sql = known ? inQuotes(row[0]!) : undefined;
      if (!known) table.others.push(`the default of ${column}, which the catalog does not show exactly`);
    }
    if (fallback.sql !== undefined || fallback.onUpdate) table.defaults.push(fallback);
  }
}

/**
 * The catalog hides checks from an account with only SELECT, so they are read from the table's definition. A JSON
 * column's check is skipped, because it belongs to the type.
 */
async function describeChecks(catalog: Catalog, table: TableSchema): Promise<void> {
  const lines = await definitionOf(catalog, table.name.schema, table.name.name);
  // Rights on columns alone do not show a table's definition.
  if (lines[0] === '') table.others.push('the checks and foreign key actions, if any, in the unreadable definition');
  for (const line of lines) {
    const [, name, rest = ''] = CONSTRAINT.exec(line) ?? [];
    const [, column, ofColumn] = COLUMN_CHECK.exec(line) ?? [];
    const condition = /^CHECK \((.*)\)$/s.exec(rest)?.[1];
    if (condition) table.checks.push({ name: unquoted(name), sql: condition });
    else if (ofColumn && ofColumn !== `json_valid(${column})`)
      table.checks.push({ name: `${table.name.name}_${unquoted(column)}_check`, sql: ofColumn });
  }
}

async function describeSequence(catalog: Catalog, schema: string, name: string): Promise<Sequence> {
  const [[next, increment, min, max, cycles]] = notNull(
    await catalog.query(`
    SELECT next_not_cached_value, increment, minimum_value, maximum_value, cycle_option
    FROM ${qualified({ schema, name })}`),
  );
  return {
    name: { schema, name },
    next,
    increment: increment === '0' ? '1' : increment,
    min,
    max,
    cycles: cycles === '1',
  };
}

export async function describe(catalog: Catalog, schema: string): Promise<SchemaFacts> {
  const here = literal(schema);
  const facts: SchemaFacts = { tables: [], sequences: [], enums: [], others: [] };
  for (const [name, type, options] of await catalog.query(
    `SELECT TABLE_NAME, TABLE_TYPE, CREATE_OPTIONS FROM information_schema.TABLES WHERE TABLE_SCHEMA = ${here} ORDER BY 1`,
  )) {
    if (type === 'VIEW') facts.others.push(`view ${name}`);
    if (type === 'SEQUENCE') facts.sequences.push(await describeSequence(catalog, schema, name!));
    if (type !== 'BASE TABLE' && type !== 'SYSTEM VERSIONED') continue;
    const table = bareTable({ schema, name: name! });
    if (type === 'SYSTEM VERSIONED') table.others.push('its history');
    if (options?.includes('partitioned')) table.others.push('its partitioning');
    facts.tables.push(table);
  }
  await askEach(catalog, facts.tables, (table) => describeChecks(catalog, table));
  const tables = new Map(facts.tables.map((table) => [table.name.name, table]));
  await describeIndexes(catalog, schema, tables);
  await describeColumns(catalog, schema, tables);
  for (const [table, name] of notNull(
    await catalog.query(
      `SELECT EVENT_OBJECT_TABLE, TRIGGER_NAME FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = ${here} ORDER BY 2`,
    ),
  ))
    tables.get(table)?.others.push(`trigger ${name}`);
  const loose = await catalog.query(`
    SELECT 'routine', ROUTINE_NAME FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA = ${here}
    UNION ALL SELECT 'event', EVENT_NAME FROM information_schema.EVENTS WHERE EVENT_SCHEMA = ${here} ORDER BY 1, 2`);
  facts.others.push(...loose.map((row) => row.join(' ')));
  return facts;
}
