import { quoted } from '../../../errors.js';
import type { Captured } from '../../api/changes.js';
import { faultsOf, keyOf } from './identity.js';
import type { Lsn } from './position.js';
import type { Commit } from './replay.js';
import { type Storage, keptItsRows, storageOf } from './rewrites.js';
import { type Attribute, type Member, type Surveyed, holdsRows } from './survey.js';

/* The log holds no DDL, so a table's mark notes what the catalog said of it. Targets store marks across releases. */

export interface Part extends Pick<Member, 'link'>, Storage {
  /** The target may hold rows of it. */
  used: boolean;
  /** It was seen empty here, so what the log says of it earlier has been undone. */
  since?: Lsn;
}

export interface Mark extends Pick<Surveyed, 'oid' | 'published'> {
  key: string[];
  columns: Omit<Attribute, 'largeObject'>[];
  /** By oid: the table and its partitions. */
  parts: Record<number, Part>;
  /** For a partitioned table, that of the check at which its parts had those files. */
  horizon?: string;
  /** One of the last transactions that the pipeline has read, in any table. */
  commit?: Commit;
}

/** What a review may have to ask the source about a partition. */
export interface Probes {
  /** A place in the log at which it had no rows, if it has none now. */
  emptyAt(partition: Member): Promise<Lsn | undefined>;
  hasOlderRow(table: Member, partition: Member, horizon: string): Promise<boolean>;
}

export interface Alteration {
  why: string;
  /** Rows have changed outside the log, so its later changes may not fit the target, and there is no use in reading on. */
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

/** How the columns differ from the mark's. Those that are not replicated may go or change. */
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
    // Only the two together betray an ALTER COLUMN ... USING that keeps the type.
    if (hasNewFile && was.version !== is.version) return `may have had its column ${quoted(name)} rewritten`;
  }
}

/** Only a partition can be set UNLOGGED while it is published. */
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

/** The table's next mark, unless it was altered. */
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
    // A table's first file has the number of its oid.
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
