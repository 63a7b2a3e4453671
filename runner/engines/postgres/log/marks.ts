import { quoted } from '../../../errors.js';
import type { Captured } from '../../api/changes.js';
import { faultsOf, keyOf } from './identity.js';
import type { Lsn } from './position.js';
import type { Commit } from './replay.js';
import { type Storage, keptItsRows, storageOf } from './rewrites.js';
import { type Attribute, type Member, type Surveyed, holdsRows } from './survey.js';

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

export interface Mark extends Pick<Surveyed, 'oid' | 'published'> {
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

const horizonOf = ({ members, horizon }: Surveyed): string | undefined => (holdsRows(members[0]) ? undefined : horizon);

export function markOf(table: Surveyed): Mark {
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
    parts: Object.fromEntries(parts) as Mark['parts'],
  };
}

/** Describes how the columns differ from the baseline. Columns that are not replicated may be dropped or changed. */
export function columnChange(
  { columns, allColumns }: Captured,
  mark: Mark,
  now: (Pick<Attribute, 'name' | 'type' | 'typmod'> & Partial<Attribute>)[],
): string | undefined {
  for (const { name } of columns) {
    const [was, is] = [mark.columns, now].map((list) => list.find((column) => column.name === name));
    if (!was || !is) return `has lost its column ${quoted(name)}`;
    if ((is.number ?? was.number) !== was.number) return `has had its column ${quoted(name)} replaced`;
    if (is.type !== was.type || is.typmod !== was.typmod) return `has a new type in its column ${quoted(name)}`;
    if (was.generated && is.generated === false) return `no longer generates its column ${quoted(name)}`;
  }
  const added = now.find(({ name }) => !allColumns.includes(name));
  return added && `has the new column ${quoted(added.name)}`;
}

function shapeChange(captured: Captured, mark: Mark, table: Surveyed, versionNumber: number): string | undefined {
  if (table.oid !== mark.oid) return 'was replaced by another table';
  const change = columnChange(captured, mark, table.columns);
  if (change) return change;
  if (String(keyOf(table)) !== String(mark.key)) return 'has another key or replica identity';
  if (faultsOf(table, versionNumber).length > 0) return 'can no longer be followed as it is';
}

function gap({ columns }: Captured, mark: Mark, table: Surveyed): string | undefined {
  if (table.published !== mark.published) return 'was left out of the publication, or the publication was changed';
  const links = new Map(table.members.map(({ oid, link }) => [String(oid), link]));
  if (Object.entries(mark.parts).some(([oid, { used, link }]) => used && links.get(oid) !== link))
    return 'has had a partition detached or dropped';
  const hasNewFile = table.members.some(({ oid, file }) => mark.parts[oid]?.used && mark.parts[oid].file !== file);
  for (const { name } of columns) {
    const [was, is] = [mark.columns, table.columns].map((list) => list.find((column) => column.name === name)!);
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
  mark: Mark,
  table: Surveyed,
  member: Member,
  was: Storage,
  probes: Probes,
): Promise<boolean> {
  if (member.parent === null || keptItsRows(was, member)) return true;
  return mark.horizon !== undefined && probes.hasOlderRow(table.members[0], member, mark.horizon);
}

/** Returns the table's next baseline, or the alteration that keeps it from being followed. */
export async function review(
  captured: Captured,
  mark: Mark,
  table: Surveyed | undefined,
  versionNumber: number,
  probes: Probes,
): Promise<Mark | Alteration> {
  if (!table) return { why: 'was dropped or renamed', isGap: false };
  const reshaped = shapeChange(captured, mark, table, versionNumber);
  const why = reshaped ?? gap(captured, mark, table);
  if (why) return { why, isGap: !reshaped };

  const parts: Mark['parts'] = {};
  /** The members that have been in the table since the last check, or since they were made. */
  const accounted = new Set<number | null>();
  for (const member of table.members) {
    const { oid, parent, link, born } = member;
    const known = mark.parts[oid]?.link === link;
    // A table's first file has the same number as its OID.
    const was: Part = known ? mark.parts[oid] : { link, file: oid, used: false };
    parts[oid] = { ...was, ...storageOf(member) };
    if (known || (born && accounted.has(parent))) accounted.add(oid);
    if (!holdsRows(member) || (accounted.has(oid) && (await stayedLogged(mark, table, member, was, probes)))) continue;
    // Rows that the log may have missed do no harm if they are all gone, and the target holds none of the partition's.
    if (!was.used && (parts[oid].since = await probes.emptyAt(member)) !== undefined) continue;
    const what = accounted.has(oid) ? 'rewritten, perhaps while it was unlogged' : 'attached, with rows';
    return { why: `has had the partition ${quoted(member.name)} ${what}`, isGap: true };
  }
  return { ...mark, horizon: horizonOf(table), columns: table.columns, parts };
}
