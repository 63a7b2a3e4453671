import type { Subject } from '../errors.js';
import { type ColumnDigest, type Digest, type DigestRequest, hashOf, requestedPart } from './digest.js';
import { type Both, mapBoth, narrow, type RowDifference } from './narrow.js';
import type { ValueForm } from './values.js';

const MOST_ROWS_SHOWN = 20;

/** One side of a comparison. Each call reads all its rows again and digests them. */
export type DigestReader = (request: DigestRequest) => Promise<Digest>;

export interface ComparedColumns {
  names: string[];
  forms: ValueForm[];
  /** The positions of the key's columns. It is empty if no key is known. */
  key: number[];
}

export interface Comparison {
  /** The number of rows in the source. */
  rows: number;
  /** One sentence for each difference. It is empty if the two sides are equal. */
  differences: string[];
  /** The row and the column that a difference is about, by its sentence, where it is about only one. */
  subjects?: Map<string, Subject>;
  /** One sentence with the figures of each column that is equal on both sides. */
  statistics: string[];
}

export const countsDiffer = ([source, target]: Both<number>): string[] =>
  source === target ? [] : [`The source has ${source} rows, and the target ${target}`];

function figuresOf({ nulls, range }: ColumnDigest): Record<string, string> {
  return { NULLs: String(nulls), least: range?.[0].text ?? 'none', greatest: range?.[1].text ?? 'none' };
}

function columnDifference(name: string, sides: Both<ColumnDigest>): string {
  const [source, target] = sides.map(figuresOf);
  const figures = Object.keys(source)
    .filter((figure) => source[figure] !== target[figure])
    .map((figure) => `${figure} ${source[figure]} in the source and ${target[figure]} in the target`);
  return `Column ${name} differs${figures.length > 0 ? `: ${figures.join('; ')}` : ''}`;
}

function rowDifference({ key, counts: [source, target], columns }: RowDifference, names: string[]): string {
  if (source === 0 || target === 0) return `Row ${key} is only in the ${source === 0 ? 'target' : 'source'}`;
  if (source !== target) return `Row ${key} is repeated: the source has ${source}, and the target ${target}`;
  if (columns.length === 0) return `The ${source} rows with ${key} differ`;
  return `Row ${key} differs in ${columns.map((column) => names[column]).join(', ')}`;
}

/** Reads both sides once if they are equal. Otherwise it reads them again until it knows which rows differ. */
export async function compare(sides: Both<DigestReader>, { names, forms, key }: ComparedColumns): Promise<Comparison> {
  const pass = (request: Partial<DigestRequest>): Promise<Both<Digest>> =>
    Promise.all(mapBoth(sides, (side) => side({ forms, key: key.length > 0 ? key : undefined, ...request })));
  const first = await pass({ statistics: true });
  const [source, target] = first;
  const columns = names.map((name, i) => ({
    name,
    sides: mapBoth(first, (digest) => requestedPart(digest, 'columns')[i]),
  }));
  const unequal = columns.filter(({ sides: [a, b] }) => a.hash !== b.hash);
  const statistics = columns
    .filter((column) => !unequal.includes(column))
    .map(
      ({ name, sides }) =>
        `Column ${name}: ${Object.entries(figuresOf(sides[0]))
          .map((figure) => figure.join(' '))
          .join(', ')}`,
    );
  if (source.rows === target.rows && hashOf(source) === hashOf(target))
    return { rows: source.rows, differences: [], statistics };

  const differences = countsDiffer([source.rows, target.rows]);
  const subjects = new Map<string, Subject>();
  const add = (sentence: string, subject: Subject): void => {
    differences.push(sentence);
    subjects.set(sentence, subject);
  };
  // A missing row makes every column differ, so columns are named only if the counts are equal.
  if (differences.length === 0)
    for (const { name, sides } of unequal) add(columnDifference(name, sides), { column: name });
  if (differences.length === 0) differences.push('Each column has the same values on both sides, but in other rows');
  if (key.length > 0) {
    const { rows, complete } = await narrow(first, pass);
    const { compare: inOrder } = new Intl.Collator('en', { numeric: true });
    const shown = rows.sort((a, b) => inOrder(a.key, b.key)).slice(0, MOST_ROWS_SHOWN);
    for (const row of shown)
      add(rowDifference(row, names), {
        row: row.key,
        column: row.columns.length === 1 ? names[row.columns[0]] : undefined,
      });
    if (rows.length > shown.length || (!complete && rows.length > 0))
      differences.push(`${complete ? '' : 'More than '}${rows.length} keys differ in all`);
  }
  return { rows: source.rows, differences, subjects, statistics };
}
