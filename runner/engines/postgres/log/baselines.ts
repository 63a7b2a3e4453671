import { quoted } from '../../../errors.js';
import type { Captured } from '../../api/index.js';
import { faultsOf, keyOf } from './identity.js';
import type { Lsn } from './position.js';
import type { Commit } from './replay.js';
import { keptItsRows, type Storage, storageOf } from './rewrites.js';
import { type Attribute, holdsRows, type Member, type TableState } from './table-state.js';

/*
 * The log holds no DDL, so changes to a table are found by comparing the catalog with a baseline, which records what
 * the catalog said at the last check. The target stores the baseline as the table's `mark`, across releases.
 */

export interface Part extends Pick<Member, 'link'>, Storage {
  /** The target may hold rows from this partition. */
  used: boolean;
  /** The partition was seen empty at this position, so its earlier changes in the log have been undone. */
  since?: Lsn;
}

export interface Baseline extends Pick<TableState, 'oid' | 'published'> {
  key: string[];
  columns: Omit<Attribute, 'largeObject'>[];
  /** The table and its partitions, by OID. */
  parts: Record<number, Part>;
  /** For a partitioned table, the transaction horizon of the check that recorded the files in `parts`. */
  horizon?: string;
  /** One of the last transactions that the pipeline has read, in any table. */
  commit?: Commit;
}

/** What a review may have to ask the source about a partition. */
export interface Probes {
  /** If the partition is empty, returns a log position at which it was empty. */
  emptyAt(partition: Member): Promise<Lsn | undefined>;
  hasOlderRow(table: Member, partition: Member, horizon: string): Promise<boolean>;
}

export interface Alteration {
  why: string;
  /** Rows have changed outside the log. Later changes may then not apply to the target, so reading stops at once. */
  isGap: boolean;
}

const horizonOf = ({ members, horizon }: TableState): string | undefined =>
  holdsRows(members[0]) ? undefined : horizon;

export function baselineOf(table: TableState): Baseline {
  const { oid, published, columns, members } = table;
  const parts = members.map((member) => [
    member.oid,
    { link: member.link, ...storageOf(member), used: holdsRows(member) },
  ]);
  return {
    oid,
    published,
    horizon: horizonOf(table),
    key: keyOf(table),
    columns,
    parts: Object.fromEntries(parts) as Baseline['parts'],
  };
}

/** Describes how the columns differ from the baseline. Columns that are not replicated may be dropped or changed. */
export function columnChange(
  { columns, allColumns }: Captured,
  baseline: Baseline,
  now: (Pick<Attribute, 'name' | 'type' | 'typmod'> & Partial<Attribute>)[],
): string | undefined {
  for (const { name } of columns) {
    const [was, is] = [baseline.columns, now].map((list) => list.find((column) => column.name === name));
    if (!was || !is) return `has lost its column ${quoted(name)}`;
    if ((is.number ?? was.number) !== was.number) return `has had its column ${quoted(name)} replaced`;
    if (is.type !== was.type || is.typmod !== was.typmod) return `has a new type in its column ${quoted(name)}`;
    if (was.generated && is.generated === false) return `no longer generates its column ${quoted(name)}`;
  }
  const added = now.find(({ name }) => !allColumns.includes(name));
  return added && `has the new column ${quoted(added.name)}`;
}

function shapeChange(
  captured: Captured,
  baseline: Baseline,
  table: TableState,
  versionNumber: number,
): string | undefined {
  if (table.oid !== baseline.oid) return 'was replaced by another table';
  const change = columnChange(captured, baseline, table.columns);
  if (change) return change;
  if (String(keyOf(table)) !== String(baseline.key)) return 'has another key or replica identity';
  if (faultsOf(table, versionNumber).length > 0) return 'can no longer be followed as it is';
}

function gap({ columns }: Captured, baseline: Baseline, table: TableState): string | undefined {
  if (table.published !== baseline.published) return 'was left out of the publication, or the publication was changed';
  const links = new Map(table.members.map(({ oid, link }) => [String(oid), link]));
  if (Object.entries(baseline.parts).some(([oid, { used, link }]) => used && links.get(oid) !== link))
    return 'has had a partition detached or dropped';
  const hasNewFile = table.members.some(
    ({ oid, file }) => baseline.parts[oid]?.used && baseline.parts[oid].file !== file,
  );
  for (const { name } of columns) {
    const [was, is] = [baseline.columns, table.columns].map((list) => list.find((column) => column.name === name)!);
    const isRedefined = was.innerVersion !== undefined && was.innerVersion !== is.innerVersion;
    if (was.inner !== is.inner || isRedefined) return `has had the type of its column ${quoted(name)} redefined`;
    // ALTER COLUMN ... USING can keep the type. It then shows only as a new file together with a new column version.
    if (hasNewFile && was.version !== is.version) return `may have had its column ${quoted(name)} rewritten`;
  }
}

/**
 * PostgreSQL refuses to set a published table UNLOGGED, but allows it for a partition. So only partitions are checked.
 */
async function stayedLogged(
  baseline: Baseline,
  table: TableState,
  member: Member,
  was: Storage,
  probes: Probes,
): Promise<boolean> {
  if (member.parent === null || keptItsRows(was, member)) return true;
  return baseline.horizon !== undefined && probes.hasOlderRow(table.members[0], member, baseline.horizon);
}

/** Returns the table's next baseline, or the alteration that keeps it from being followed. */
export async function review(
  captured: Captured,
  baseline: Baseline,
  table: TableState | undefined,
  versionNumber: number,
  probes: Probes,
): Promise<Baseline | Alteration> {
  if (!table) return { why: 'was dropped or renamed', isGap: false };
  const reshaped = shapeChange(captured, baseline, table, versionNumber);
  const why = reshaped ?? gap(captured, baseline, table);
  if (why) return { why, isGap: !reshaped };

  const parts: Baseline['parts'] = {};
  /** The members that have been in the table since the last check, or since they were made. */
  const accounted = new Set<number | null>();
  for (const member of table.members) {
    const { oid, parent, link, born } = member;
    const known = baseline.parts[oid]?.link === link;
    // A table's first file has the same number as its OID.
    const was: Part = known ? baseline.parts[oid] : { link, file: oid, used: false };
    parts[oid] = { ...was, ...storageOf(member) };
    if (known || (born && accounted.has(parent))) accounted.add(oid);
    if (!holdsRows(member) || (accounted.has(oid) && (await stayedLogged(baseline, table, member, was, probes))))
      continue;
    // Rows that the log may have missed do no harm if they are all gone, and the target holds none of the partition's.
    if (!was.used && (parts[oid].since = await probes.emptyAt(member)) !== undefined) continue;
    const what = accounted.has(oid) ? 'rewritten, perhaps while it was unlogged' : 'attached, with rows';
    return { why: `has had the partition ${quoted(member.name)} ${what}`, isGap: true };
  }
  return { ...baseline, horizon: horizonOf(table), columns: table.columns, parts };
}
