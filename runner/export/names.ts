import { unescape } from 'node:querystring';
import { digest } from '../digest/index.js';
import { type Chunk, WHOLE } from '../engines/api/index.js';
import { type ExportJob, EXTENSION, SPLIT_VALUE, TOKEN } from '../job/index.js';
import { patternFor } from '../patterns.js';

/** A file's name may have 255 bytes, and this limit leaves room for the rest of the name. */
const LONGEST_VALUE_BYTES = 100;

export interface NameFacts {
  sourcedatabase: string;
  sourceschema: string;
  sourcetable: string;
  user: string;
  runid: string;
}

/**
 * Matches the characters that a path cannot hold, and those that would lead to a parent folder, hide a file or act as
 * wildcards.
 */
const UNSAFE = /^\.|[^\p{L}\p{M}\p{N}_.=+-]|\.$/gu;
/** Also matches the characters that a file system which ignores letter case or accents could confuse with others. */
const UNSAFE_OR_ALIKE = /^\.|[^a-z0-9_.=+-]|\.$/gu;

export const folded = (name: string): string => name.normalize().toUpperCase().toLowerCase();

/** Turns text into one part of a path. It is percent-encoded, which programs that read `key=value` folders undo. */
function pathPart(text: string, encodes = UNSAFE): string {
  const encoded = text.replace(encodes, (character) =>
    Buffer.from(character).toString('hex').toUpperCase().replace(/../g, '%$&'),
  );
  if (Buffer.byteLength(encoded) <= LONGEST_VALUE_BYTES) return encoded || 'EMPTY';
  return `${[...encoded].slice(0, LONGEST_VALUE_BYTES / 5).join('')}~${digest(text).slice(0, 16)}`;
}

const numberPart = (number: number): string => String(number).padStart(3, '0');

/** Gives the part of each chunk's file name that makes it unique: the chunk's value, or else its number. */
function chunkParts(chunks: Chunk[]): string[] {
  const counts = new Map<string, number>();
  for (const { value } of chunks) if (value) counts.set(folded(value), (counts.get(folded(value)) ?? 0) + 1);
  const taken = new Set<string>();
  return chunks.map(({ value }, i) => {
    let part = value === null ? 'NULL' : numberPart(i);
    if (typeof value === 'string') {
      const isReserved = /^(null|empty)$/i.test(value);
      part = pathPart(value, isReserved ? /./g : counts.get(folded(value)) !== 1 ? UNSAFE_OR_ALIKE : UNSAFE);
    }
    // A server may print two different values as the same text, so a repeated name gets the chunk's number.
    if (taken.has(folded(part))) part += `~${i}`;
    taken.add(folded(part));
    return part;
  });
}

function formatTime(time: Date, format: string): string {
  const [yyyy, MM, dd, HH, mm, ss, fff] = time.toISOString().split(/\D/);
  const parts: Record<string, string> = { yyyy, yy: yyyy.slice(2), MM, dd, HH, mm, ss, fff };
  return format.replace(/yyyy|yy|MM|dd|HH|mm|ss|fff/g, (part) => parts[part]);
}

const TIME_FORMATS: Record<string, string> = {
  starttimestamp: 'yyyyMMddHHmmss',
  startdate: 'yyyy-MM-dd',
  starttime: 'HHmmss',
  starthour: 'HH',
};

/** Fills in every token but the split value. */
function pathOf(job: ExportJob, facts: NameFacts, time: Date): string {
  const extension = job.fileOutput.slice(job.fileOutput.search(EXTENSION));
  const name = job.timestamped ? job.fileOutput.replace(EXTENSION, '_{starttimestamp}$&') : job.fileOutput;
  const values: Record<string, string> = { ...facts, filetype: extension.split('.')[1].toLowerCase() };
  return (job.directory ? `${job.directory.replace(/\/+$/, '')}/${name}` : name).replace(
    TOKEN,
    (_, typed: string, format?: string) => {
      const token = typed.toLowerCase();
      if (`{${token}}` === SPLIT_VALUE) return SPLIT_VALUE;
      return token in TIME_FORMATS ? formatTime(time, format ?? TIME_FORMATS[token]) : pathPart(values[token]);
    },
  );
}

/** Where an export's files go, and what they are called. */
export class FileNames {
  /** The deepest directory that all its files share. */
  readonly root: string;
  /** Identifies the export. It is the same for each run, whatever the start time and the run id. */
  readonly key: string;
  /** The file's name relative to the root. It holds the split value's token, if the user wrote one. */
  readonly template: string;

  constructor(job: ExportJob, facts: NameFacts, time: Date) {
    const path = pathOf(job, facts, time);
    const cut = path.split(SPLIT_VALUE)[0].lastIndexOf('/') + 1;
    this.root = path.slice(0, cut) || '.';
    this.template = path.slice(cut);
    this.key = digest(
      pathOf(job, { ...facts, runid: '' }, new Date(0))
        .split('/')
        .slice(-this.template.split('/').length),
    ).slice(0, 16);
  }

  /** The name starts with a dot, so that programs which read a directory of parts skip it. */
  get manifest(): string {
    return `.${pathPart(this.template)}.parts`;
  }

  /** The text around each place where a chunk's part of the name goes. */
  get #aroundParts(): string[] {
    const { template } = this;
    if (template.includes(SPLIT_VALUE)) return template.split(SPLIT_VALUE);
    const index = template.search(EXTENSION);
    return [`${template.slice(0, index)}_chunk_`, template.slice(index)];
  }

  ofChunks(chunks: Chunk[]): string[] {
    if (chunks[0] === WHOLE && !this.template.includes(SPLIT_VALUE)) return [this.template];
    const around = this.#aroundParts;
    return chunkParts(chunks).map((part) => around.join(part));
  }

  numbered(number: number): string {
    return this.#aroundParts.join(numberPart(number));
  }

  #partIn(name: string): string | undefined {
    const around = this.#aroundParts.map(patternFor);
    return new RegExp(`^${around.join(String.raw`([^./\\][^/\\]*)`)}$`).exec(name)?.[1];
  }

  /** Whether a run of this export could have given a file that name. */
  couldBeOurs(name: string): boolean {
    return name === this.template || this.#partIn(name) !== undefined;
  }

  /**
   * Gives a key for the value in a part's name. One value can have several names, since how much of it is encoded
   * depends on the other values in its run, and they all give the same key.
   */
  valueIn(name: string): string {
    const part = this.#partIn(name);
    if (part === undefined || part === 'NULL' || part === 'EMPTY') return `/${part}`;
    return `=${unescape(part)}`;
  }
}
