import type { Rows } from '../codec/index.js';
import type { Evaluator } from '../engines/api/index.js';
import type { Column } from '../types/index.js';

/*
 * Asks a server what its generated columns would hold for some rows. The rows are spelled out in a SELECT that names no
 * table, so the question needs no right, takes no lock and writes nothing.
 */

/** ClickHouse takes statements of up to 256 kB, and MySQL's `max_allowed_packet` may be as small as 1 MB. */
const MOST_BYTES = 200_000;

export interface Question {
  /** The stored columns that the expressions read. */
  inputs: Column[];
  /** The generated columns to compute, each after those that it reads. */
  steps: Column[];
  /** The columns among `steps` for which each row also has an expected value. */
  checked: Column[];
}

/** The standard's table constructor. */
export function valuesTable(rows: string[][], names: string[]): string {
  return `(VALUES ${rows.map((row) => `(${row.join(',')})`).join(',')}) AS asked(${names.join(', ')})`;
}

/**
 * A table of literal rows for a server without the standard's constructor. `from` follows each SELECT, if the server
 * needs a FROM.
 */
export function unionTable(rows: string[][], names: string[], from = ''): string {
  const [first, ...rest] = rows;
  const named = first.map((cell, i) => `${cell} AS ${names[i]}`);
  return `(${[named, ...rest].map((row) => `SELECT ${row.join(',')} ${from}`).join(' UNION ALL ')}) asked`;
}

function selectFor(evaluator: Evaluator, { inputs, steps, checked }: Question, rows: string[][]): string {
  const place = 'rowferry_place';
  const given = [...inputs, ...checked];
  const cells = given.map((_, i) => `rowferry_cell${i}`);
  const expected = checked.map((_, i) => `rowferry_expected${i}`);
  const names = [...inputs.map(({ name }) => evaluator.quote(name)), ...expected];
  const typed = given.map((column, i) => `${evaluator.cast(cells[i], column)} AS ${names[i]}`);
  let select = `SELECT ${[place, ...typed].join(', ')} FROM ${evaluator.table(rows, [place, ...cells])}`;
  for (const [i, column] of steps.entries()) {
    const name = evaluator.quote(column.name);
    const computed = `${evaluator.cast(`(${column.expression})`, column)} AS ${name}`;
    select = `SELECT ${[place, ...names, computed].join(', ')} FROM (${select}) step${i}`;
    names.push(name);
  }
  const printed = checked.flatMap((column, i) =>
    [expected[i], evaluator.quote(column.name)].map((name) => evaluator.print(name, column)),
  );
  return `SELECT ${printed.map((text, i) => `${text} AS rowferry_text${i}`).join(', ')} FROM (${select}) computed ORDER BY ${place}`;
}

/**
 * Each of the `rows` has the neutral text of the inputs, and then of the expected values. Each row of the answer has two
 * texts for each checked column, both as the server prints them: the expected value, and then the generated one.
 */
export async function evaluate(evaluator: Evaluator, question: Question, rows: Rows): Promise<Rows> {
  const given = [...question.inputs, ...question.checked];
  const answers: Rows = [];
  let asked: string[][] = [];
  let bytes = 0;
  for (const [i, row] of rows.entries()) {
    const cells = row.map((text, at) => (text === null ? 'NULL' : evaluator.literal(text, given[at])));
    asked.push([String(asked.length), ...cells]);
    bytes += Buffer.byteLength(cells.join());
    if (asked.length < evaluator.mostRows && bytes < MOST_BYTES && i < rows.length - 1) continue;
    answers.push(...(await evaluator.query(selectFor(evaluator, question, asked))));
    [asked, bytes] = [[], 0];
  }
  return answers;
}
