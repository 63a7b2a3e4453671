import * as z from 'zod/mini';
import type { StorageWriter } from '../storage/index.js';
import type { FileNames } from './names.js';

/*
 * A manifest beside the parts lists them, one name to a line, so that a later run knows which files are this export's.
 * Its first line ends in a word that says whether all of them are in place.
 */

const OPENING = '# rowferry parts 1';
/** The last line starts with this text, and JSON follows. */
const CONTENTS = '# contents ';

/** What one part holds. */
export interface Content {
  /** A digest of the filter that it was written with. */
  filter?: string;
  /** It is known that the filter left out no row with the part's value. */
  isWhole?: boolean;
  /** The number of rows for each day of a period, or for the part's one value. */
  rows: Record<string, number>;
}

/**
 * Describes parts that are named after a key's values. It holds digests in place of SQL, so a manifest reveals no
 * query.
 */
export interface Origin {
  /** The method and the key. Parts of one split hold different rows if their values differ. */
  split?: string;
  /** The table or the query that was read. */
  source?: string;
  /** The contents of each part, under the part's value. */
  contents?: Record<string, Content>;
}

export interface Manifest extends Origin {
  parts: string[];
  /** The run that is putting the parts in place. It is absent once they all are. */
  publisher?: string;
}

/** The stored form of the last line. Users keep manifests across releases, so this schema may only be extended. */
const storedContents = z.record(
  z.string(),
  z.object({
    filter: z.optional(z.string()),
    isWhole: z.optional(z.boolean()),
    rows: z.record(z.string(), z.number()),
  }),
);

/** If the line is missing or damaged, the contents count as unknown. The list of parts is still good. */
function contentsIn(line: string | undefined): Origin['contents'] {
  try {
    return line ? z.parse(storedContents, JSON.parse(line.slice(CONTENTS.length))) : undefined;
  } catch {
    return undefined;
  }
}

export async function readManifest(storage: StorageWriter, names: FileNames): Promise<Manifest | undefined> {
  const text = await storage.readText(names.manifest);
  if (text === undefined) return undefined;
  const [heading, ...lines] = text.split('\n');
  const fact = (name: string): string | undefined => new RegExp(` ${name}=(\\S+)`).exec(heading)?.[1];
  return {
    split: fact('split'),
    source: fact('source'),
    contents: contentsIn(lines.find((line) => line.startsWith(CONTENTS))),
    publisher: fact('publisher'),
    parts: lines.filter((name) => names.couldBeOurs(name)),
  };
}

export async function writeManifest(
  storage: StorageWriter,
  names: FileNames,
  { parts, contents, ...facts }: Manifest,
): Promise<void> {
  const known = Object.entries(facts).flatMap(([name, value]) => (value ? `${name}=${value}` : []));
  const heading = [OPENING, ...known, facts.publisher ? 'publishing' : 'complete'].join(' ');
  const lines = [
    heading,
    ...parts,
    ...(contents ? [CONTENTS + JSON.stringify(contents satisfies z.input<typeof storedContents>)] : []),
  ];
  const file = storage.create(names.manifest);
  await file.fill([Buffer.from(`${lines.join('\n')}\n`)]);
  await file.publish();
}
