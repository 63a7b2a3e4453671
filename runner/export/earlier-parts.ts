import { Failure } from '../errors.js';
import { inTargetFile, type StorageWriter } from '../storage/index.js';
import type { Coverage } from './coverage.js';
import { type Content, type Manifest, type Origin, readManifest } from './manifest.js';
import { type FileNames, folded } from './names.js';

/*
 * Decides what becomes of the files that earlier runs wrote under an export's name. Numbered parts are the pieces of one
 * file, and are replaced together. A part that is named after a value stands alone, so a run may remove it only if it
 * read all the rows that could have that value.
 */

/** The manifest records this as the source if its parts were read from more than one. */
const SEVERAL_SOURCES = 'several';
/**
 * The manifest records this as the source if its one file has no rows and no value, and only shows that the export ran.
 */
const NO_ROWS = 'none';

export const GONE_FROM_VIEW = 'with rows that the view no longer shows. They may be deleted or only filtered out';

export interface PlannedFile {
  name: string;
  /** The file is named after a value of the split key. */
  hasValue: boolean;
}

export interface Settlement {
  hasManifest: boolean;
  /** The files to put in place. If earlier parts are kept, the placeholder file of a run without rows is left out. */
  written: string[];
  kept: string[];
  stale: string[];
  /** What the next manifest records. */
  origin: Origin;
}

export function undecided(storage: StorageWriter, parts: string[], problem: string): Failure {
  const others = parts.length > 1 ? ` and ${parts.length - 1} more` : '';
  return new Failure(
    'TARGET_IN_USE',
    `An earlier export wrote ${storage.locate(parts[0])}${others}, ${problem}. Write under another name, or add ` +
      '--earlierparts remove to replace the whole export, or --earlierparts keep to replace only the files that this run writes.',
    inTargetFile(storage.locate(parts[0])),
  );
}

/** A manifest that records no split may still list parts that are named after values. Only their names show it. */
function listsValues(names: FileNames, { split, parts }: Manifest): boolean {
  return split !== undefined || !(parts.includes(names.template) || parts.includes(names.numbered(0)));
}

function keepsOthers(
  storage: StorageWriter,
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
      throw undecided(storage, others, 'with rows from another table or query, which this run would remove');
    if (isView) throw undecided(storage, others, `${GONE_FROM_VIEW}, and this run would remove them`);
    return false;
  }
  if (!hadValues || !split || (manifest.split ?? split) !== split)
    throw undecided(
      storage,
      earlier,
      'and split the rows in another way. This run is filtered, so removing those files could lose rows, and keeping them could double some',
    );
  // Two names may differ only in letter case. The source's collation may then take them for one value, and the file
  // system for one file.
  const taken = new Set(written.map(folded));
  const alike = others.filter((name) => taken.has(folded(name)));
  if (alike.length > 0) throw undecided(storage, alike, 'and this run writes that name in another letter case');
  return true;
}

/** Numbered parts that no manifest lists would be read together with the new ones, and double their rows. */
async function refuseUnlisted(
  storage: StorageWriter,
  names: FileNames,
  written: string[],
  listed: string[],
): Promise<void> {
  const own = new Set(written);
  let count = 0;
  while (own.has(names.numbered(count))) count++;
  const next = names.numbered(count);
  if (count === 0 || listed.includes(next) || !(await storage.has(next))) return;
  throw new Failure(
    'TARGET_IN_USE',
    `${storage.locate(next)} looks like a part of an earlier export, but ${names.manifest} does not list it. ` +
      'Remove the earlier parts, or add --earlierparts keep to leave them beside the new ones.',
    inTargetFile(storage.locate(next)),
  );
}

export async function settleEarlier(
  storage: StorageWriter,
  names: FileNames,
  coverage: Coverage,
  outputs: PlannedFile[],
): Promise<Settlement> {
  const { split, source, rule, contents } = coverage;
  const manifest = await readManifest(storage, names);
  const all = outputs.map(({ name }) => name);
  const valued = outputs.filter(({ hasValue }) => hasValue).map(({ name }) => name);
  const whole = !all.includes(names.template) && (await storage.has(names.template)) ? [names.template] : [];
  const listed = [...new Set([...whole, ...(manifest?.parts ?? [])])];
  if (!split && rule !== 'keep') await refuseUnlisted(storage, names, all, listed);

  const earlier = manifest?.source === NO_ROWS ? [] : listed;
  const rewritten = new Set(all.map((name) => names.valueIn(name)));
  const others = earlier.filter((name) => !rewritten.has(names.valueIn(name)));
  const keeps = rule
    ? rule === 'keep'
    : keepsOthers(storage, names, coverage, manifest, { earlier, others, written: all });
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
