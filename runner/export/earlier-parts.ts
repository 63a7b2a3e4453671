import { Failure } from '../errors.js';
import type { ExportJob } from '../job/export.js';
import { type Content, type Manifest, type Origin, readManifest } from './manifest.js';
import { type FileNames, folded } from './names.js';
import type { Store } from './store.js';

/*
 * Decides what becomes of the files that earlier runs wrote under an export's name. Numbered parts are the pieces of one
 * file, and are replaced together. A part that is named after a value stands alone, so a run may remove it only if it
 * read all the rows that could have that value.
 */

/** Stands for the source of parts that were read from more than one. */
const SEVERAL_SOURCES = 'several';
/** Stands for the source when the one file listed has no rows and no value, and only shows that the export ran. */
const NO_ROWS = 'none';

export const GONE_FROM_VIEW = 'with rows that the view no longer shows. They may be deleted or only filtered out';

/** What one run reads. Its `split` is absent unless the parts are named after values. */
export interface Coverage extends Origin {
  /** The run may have left out some of the source's rows. */
  filtered: boolean;
  /** The source is a view, whose own filter may have changed or moved on. */
  isView?: boolean;
  /** The user's own decision. */
  rule: ExportJob['earlierParts'];
}

export interface Settlement {
  hasManifest: boolean;
  /** The files to put in place. They lack a file without rows or a value if earlier parts stay. */
  written: string[];
  kept: string[];
  stale: string[];
  /** For the next manifest. */
  origin: Origin;
}

export function undecided(store: Store, parts: string[], problem: string): Failure {
  const others = parts.length > 1 ? ` and ${parts.length - 1} more` : '';
  return new Failure(
    'TARGET_IN_USE',
    `An earlier export wrote ${store.locate(parts[0])}${others}, ${problem}. Write under another name, or add ` +
      '--earlierparts remove to replace the whole export, or --earlierparts keep to replace only the files that this run writes.',
  );
}

/** A manifest that records no split may still list values, which only the names show. */
function listsValues(names: FileNames, { split, parts }: Manifest): boolean {
  return split !== undefined || !(parts.includes(names.template) || parts.includes(names.numbered(0)));
}

function keepsOthers(
  store: Store,
  names: FileNames,
  { filtered, isView, split, source }: Coverage,
  manifest: Manifest | undefined,
  { earlier, others, written }: Record<'earlier' | 'others' | 'written', string[]>,
): boolean {
  if (earlier.length === 0) return false;
  const hadValues = manifest !== undefined && listsValues(names, manifest);
  if (!hadValues && !(filtered && split)) return false;
  if (!filtered) {
    if (others.length === 0) return false;
    if ((manifest?.source ?? source) !== source)
      throw undecided(store, others, 'with rows from another table or query, which this run would remove');
    if (isView) throw undecided(store, others, `${GONE_FROM_VIEW}, and this run would remove them`);
    return false;
  }
  if (!hadValues || !split || (manifest.split ?? split) !== split)
    throw undecided(
      store,
      earlier,
      'and split the rows in another way. This run is filtered, so removing those files could lose rows, and keeping them could double some',
    );
  // The source's collation may take the two for one value, and the file system may take them for one file.
  const taken = new Set(written.map(folded));
  const alike = others.filter((name) => taken.has(folded(name)));
  if (alike.length > 0) throw undecided(store, alike, 'and this run writes that name in another letter case');
  return true;
}

/** Numbered parts that no manifest lists would be read together with the new ones, and double their rows. */
async function refuseUnlisted(store: Store, names: FileNames, written: string[], listed: string[]): Promise<void> {
  const own = new Set(written);
  let count = 0;
  while (own.has(names.numbered(count))) count++;
  const next = names.numbered(count);
  if (count === 0 || listed.includes(next) || !(await store.has(next))) return;
  throw new Failure(
    'TARGET_IN_USE',
    `${store.locate(next)} looks like a part of an earlier export, but ${names.manifest} does not list it. ` +
      'Remove the earlier parts, or add --earlierparts keep to leave them beside the new ones.',
  );
}

export async function settleEarlier(
  store: Store,
  names: FileNames,
  coverage: Coverage,
  outputs: { name: string; hasValue: boolean }[],
): Promise<Settlement> {
  const { split, source, rule, contents } = coverage;
  const manifest = await readManifest(store, names);
  const all = outputs.map(({ name }) => name);
  const valued = outputs.filter(({ hasValue }) => hasValue).map(({ name }) => name);
  const whole = !all.includes(names.template) && (await store.has(names.template)) ? [names.template] : [];
  const listed = [...new Set([...whole, ...(manifest?.parts ?? [])])];
  if (!split && rule !== 'keep') await refuseUnlisted(store, names, all, listed);

  const earlier = manifest?.source === NO_ROWS ? [] : listed;
  const rewritten = new Set(all.map((name) => names.valueIn(name)));
  const others = earlier.filter((name) => !rewritten.has(names.valueIn(name)));
  const keeps = rule
    ? rule === 'keep'
    : keepsOthers(store, names, coverage, manifest, { earlier, others, written: all });
  const kept = keeps ? others : [];
  const written = split && kept.length > 0 ? valued : all;
  const staying = new Set([...written, ...kept]);
  const isMixed = kept.length > 0 && (manifest?.source ?? source) !== source;
  const hasNoRows = kept.length === 0 && valued.length === 0;
  const recorded = (parts: string[], from: Origin['contents']): [string, Content][] =>
    parts.map((name) => names.valueIn(name)).flatMap((value) => (from?.[value] ? [[value, from[value]]] : []));
  const held = Object.fromEntries([...recorded(kept, manifest?.contents), ...recorded(written, contents)]);
  return {
    hasManifest: manifest !== undefined,
    written,
    kept,
    stale: listed.filter((name) => !staying.has(name)),
    origin: split ? { split, source: hasNoRows ? NO_ROWS : isMixed ? SEVERAL_SOURCES : source, contents: held } : {},
  };
}
