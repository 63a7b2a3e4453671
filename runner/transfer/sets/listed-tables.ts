import type { Source, TableName } from '../../engines/api/index.js';
import { Failure, quoted, ServerRefusal } from '../../errors.js';
import { isPattern, matchesPattern, type TableEntry } from '../../job/index.js';
import type { Log } from '../../log/index.js';
import { displayName, findTable, qualify, requireSchema } from '../../sql/index.js';
import { removesRows, type TransferSpec } from '../spec.js';

/** A transfer of several tables. */
export interface TableListSpec {
  /** Names and patterns, each with the settings that differ for the tables that it matches. */
  readonly entries: TableEntry[];
  readonly excludeTables?: string[];
  readonly onlyTables?: string[];
  readonly concurrency: number;
  /** What applies to a table whose entry sets nothing. */
  readonly shared: TransferSpec;
  /** Some table's load mode may be Create. */
  readonly mayCreate: boolean;
  /** Fails if the entry's settings contradict the shared ones. */
  specFor(table: { schema?: string; name: string }, overrides: TableEntry['overrides']): TransferSpec;
}

export interface Listed {
  /** The table's name as it would be typed, which is how `--onlytables` takes it. */
  label: string;
  /** Absent when there is no such table: its transfer says so, and the others go on. */
  table?: TableName;
  overrides: Record<string, unknown>;
}

async function tablesNamed(
  source: Source,
  sourceSchema: string | undefined,
  name: string,
): Promise<Omit<Listed, 'overrides'>[]> {
  const typed = await qualify(source, { schema: sourceSchema, table: name }, 'source');
  const labelled = (table: TableName): Omit<Listed, 'overrides'> => ({
    label: sourceSchema || table.schema === source.defaultSchema ? table.name : displayName(table),
    table,
  });
  const exact = await findTable(source, typed.name, typed.schema);
  if (exact || !isPattern(typed.name)) return [exact ? labelled(exact) : { label: name }];
  const schema = typed.schema ?? (await requireSchema(source, undefined, 'source'));
  const names = (await source.listTables(schema, '')).filter(
    (found) => !found.startsWith('_rowferry_') && matchesPattern(typed.name, found),
  );
  if (names.length === 0)
    throw new Failure('NOT_FOUND', `No table in ${quoted(schema)} matches ${quoted(typed.name)}. Check --tables.`, {
      side: 'source',
    });
  return names.sort().map((found) => labelled({ schema, name: found }));
}

/** An exact label means that table alone. Otherwise, repeating a failed table named `a%` would append `ab` twice. */
function matching(entries: Listed[], pattern: string): Listed[] {
  const exact = entries.find(({ label }) => label === pattern);
  const spellings = ({ label, table }: Listed): string[] => (table ? [table.name, displayName(table)] : [label]);
  return exact ? [exact] : entries.filter((entry) => spellings(entry).some((name) => matchesPattern(pattern, name)));
}

/** Lists each table once. Where several entries match it, the later one's settings win. */
export async function listTables(source: Source, list: TableListSpec, log?: Log): Promise<Listed[]> {
  const listed = new Map<string, Listed>();
  for (const { name, overrides } of list.entries) {
    const named = await tablesNamed(source, list.shared.read.schema, name).catch((error: unknown) => {
      // A missing schema or an ambiguous name is that one table's failure.
      if (isPattern(name) || !(error instanceof Failure) || error instanceof ServerRefusal) throw error;
      return [{ label: name }];
    });
    for (const found of named) {
      listed.set(found.label, { ...found, overrides: { ...listed.get(found.label)?.overrides, ...overrides } });
    }
  }
  const all = [...listed.values()];
  const excluded = new Set(list.excludeTables?.flatMap((pattern) => matching(all, pattern)));
  for (const idle of list.excludeTables?.filter((pattern) => matching(all, pattern).length === 0) ?? []) {
    log?.warn(`${quoted(idle)} excludes no table. Check --excludetables`);
  }
  const kept = all.filter((entry) => !excluded.has(entry));
  const unknown = list.onlyTables?.find((pattern) => matching(kept, pattern).length === 0);
  if (unknown)
    throw new Failure('NOT_FOUND', `${quoted(unknown)} is not among the tables to load. Check --onlytables.`, {
      side: 'source',
      table: unknown,
    });
  if (kept.length === 0) throw new Failure('NOTHING_SELECTED', '--excludetables leaves no table to load.');
  const chosen = new Set(list.onlyTables?.flatMap((pattern) => matching(kept, pattern)) ?? kept);
  return kept.filter((entry) => chosen.has(entry));
}

export function specOf(list: TableListSpec, { label, table, overrides }: Listed): TransferSpec {
  return list.specFor(table ?? { schema: list.shared.read.schema, name: label }, overrides);
}

/** The second table to replace a target's rows would wipe out the first's. */
export function refuseSharedTargets(specs: TransferSpec[], defaultSchema: string | undefined): void {
  const seen = new Map<string, TransferSpec>();
  for (const spec of specs) {
    const { read, write } = spec;
    const schema = write.schema ?? (write.table?.includes('.') ? undefined : defaultSchema);
    // A name finds a target table in any letter case.
    const target = [schema ?? [], write.table ?? read.table].flat().join('.').replace(/["`]/g, '').toLowerCase();
    const other = seen.get(target);
    seen.set(target, spec);
    if (!other || !(removesRows(write) || removesRows(other.write))) continue;
    const [first, second] = [other.read, read].map(({ schema, table }) => `${schema}.${table}`);
    throw new Failure(
      'TARGET_IN_USE',
      `${first} and ${second} would replace the same target table. Give one of them another targetTable.`,
      { side: 'target', table: target },
    );
  }
}
