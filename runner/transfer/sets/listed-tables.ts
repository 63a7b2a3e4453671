import type { TableName } from '../../engines/api/catalog.js';
import type { Source } from '../../engines/api/source.js';
import { Failure, quoted, ServerRefusal } from '../../errors.js';
import { replacesRows } from '../../job/increments.js';
import { isPattern, matchesPattern } from '../../job/table-list.js';
import { jobForTable, type TransferJob } from '../../job/transfer.js';
import type { Log } from '../../log/log.js';
import { displayName, findTable, qualify, requireSchema } from '../../sql/names.js';

export interface Listed {
  /** As it would be typed, which is how `--onlytables` takes it. */
  label: string;
  /** Absent when there is no such table: its transfer says so, and the others go on. */
  table?: TableName;
  overrides: Record<string, unknown>;
}

async function tablesNamed(source: Source, job: TransferJob, name: string): Promise<Omit<Listed, 'overrides'>[]> {
  const typed = await qualify(source, { schema: job.sourceSchema, table: name }, 'source');
  const labelled = (table: TableName): Omit<Listed, 'overrides'> => ({
    label: job.sourceSchema || table.schema === source.defaultSchema ? table.name : displayName(table),
    table,
  });
  const exact = await findTable(source, typed.name, typed.schema);
  if (exact || !isPattern(typed.name)) return [exact ? labelled(exact) : { label: name }];
  const schema = typed.schema ?? (await requireSchema(source, undefined, 'source'));
  const names = (await source.listTables(schema, '')).filter(
    (found) => !found.startsWith('_rowferry_') && matchesPattern(typed.name, found),
  );
  if (names.length === 0)
    throw new Failure('NOT_FOUND', `No table in ${quoted(schema)} matches ${quoted(typed.name)}. Check --tables.`);
  return names.sort().map((found) => labelled({ schema, name: found }));
}

/** An exact label means that table alone, or redoing a failed `a%` would append `ab` twice. */
function matching(entries: Listed[], pattern: string): Listed[] {
  const exact = entries.find(({ label }) => label === pattern);
  const spellings = ({ label, table }: Listed): string[] => (table ? [table.name, displayName(table)] : [label]);
  return exact ? [exact] : entries.filter((entry) => spellings(entry).some((name) => matchesPattern(pattern, name)));
}

/** Each table once. Where several entries match it, the later one's settings win. */
export async function listTables(source: Source, job: TransferJob, log?: Log): Promise<Listed[]> {
  const listed = new Map<string, Listed>();
  for (const { name, overrides } of job.tables!) {
    const named = await tablesNamed(source, job, name).catch((error: unknown) => {
      // A missing schema or an ambiguous name is that one table's failure.
      if (isPattern(name) || !(error instanceof Failure) || error instanceof ServerRefusal) throw error;
      return [{ label: name }];
    });
    for (const found of named) {
      listed.set(found.label, { ...found, overrides: { ...listed.get(found.label)?.overrides, ...overrides } });
    }
  }
  const all = [...listed.values()];
  const excluded = new Set(job.excludeTables?.flatMap((pattern) => matching(all, pattern)));
  for (const idle of job.excludeTables?.filter((pattern) => matching(all, pattern).length === 0) ?? []) {
    log?.warn(`${quoted(idle)} excludes no table. Check --excludetables`);
  }
  const kept = all.filter((entry) => !excluded.has(entry));
  const unknown = job.onlyTables?.find((pattern) => matching(kept, pattern).length === 0);
  if (unknown)
    throw new Failure('NOT_FOUND', `${quoted(unknown)} is not among the tables to load. Check --onlytables.`);
  if (kept.length === 0) throw new Failure('NOTHING_SELECTED', '--excludetables leaves no table to load.');
  const chosen = new Set(job.onlyTables?.flatMap((pattern) => matching(kept, pattern)) ?? kept);
  return kept.filter((entry) => chosen.has(entry));
}

export function jobOf(job: TransferJob, { label, table, overrides }: Listed): TransferJob {
  return jobForTable(
    job,
    { sourceSchema: table?.schema ?? job.sourceSchema, sourceTable: table?.name ?? label },
    overrides,
  );
}

/** The second table to replace a target's rows would wipe out the first's. */
export function refuseSharedTargets(jobs: TransferJob[], defaultSchema: string | undefined): void {
  const seen = new Map<string, TransferJob>();
  for (const job of jobs) {
    // A name finds a target table in any letter case.
    const schema = job.targetSchema ?? (job.targetTable?.includes('.') ? undefined : defaultSchema);
    const target = [schema ?? [], job.targetTable ?? job.sourceTable]
      .flat()
      .join('.')
      .replace(/["`]/g, '')
      .toLowerCase();
    const other = seen.get(target);
    seen.set(target, job);
    if (!other || [job, other].every((one) => !replacesRows(one) && !one.deleteMissing)) continue;
    const [first, second] = [other, job].map(({ sourceSchema, sourceTable }) => `${sourceSchema}.${sourceTable}`);
    throw new Failure(
      'TARGET_IN_USE',
      `${first} and ${second} would replace the same target table. Give one of them another targetTable.`,
    );
  }
}
