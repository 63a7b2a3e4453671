import type { Vector } from '../batch/index.js';
import type { Rows } from '../codec/index.js';
import type { Evaluator } from '../engines/api/index.js';
import { quoted, ServerRefusal } from '../errors.js';
import { evaluate, type Question } from '../sql/index.js';
import { canonicalJson, type ColumnType, isJson, type Judge, textOf } from '../types/index.js';
import type { ColumnPair } from './column-pairs.js';

type Text = string | null;

/** If the server refuses this many single rows and has computed none, it is taken to refuse the expression itself. */
const MOST_REFUSED = 16;

/** A server may print one number with more trailing zeros than another, and one document with other spacing. */
function areEqual({ kind }: ColumnType, one: Text, other: Text): boolean {
  if (one === other || one === null || other === null) return one === other;
  if (kind === 'json') return isJson(one) && isJson(other) && canonicalJson(one) === canonicalJson(other);
  const bare = (text: string): string => text.replace(/(\.\d*?)0+$/, '$1').replace(/\.$/, '');
  return kind === 'decimal' && bare(one) === bare(other);
}

/** Compares the source's values for generated columns with those that the target would give them. */
export class GeneratedValues {
  #hasAnswered = false;
  #refusedRows = 0;

  constructor(
    private readonly check: GeneratedCheck,
    private readonly evaluator: Evaluator,
    /** There is one judge for each of the check's pairs. */
    private readonly judges: Judge[],
  ) {}

  /** `vectors` hold the inputs and then the source's values, all in the target's types. */
  async judge(vectors: Vector[], rows: number[]): Promise<void> {
    const { inputs, checked } = this.check;
    const types = [...inputs, ...checked].map(({ type }) => type);
    const texts = rows.map((row) =>
      vectors.map((vector, i) => (vector.valid[row] ? textOf(types[i], vector, row) : null)),
    );
    this.#refusedRows = 0;
    if (rows.length > 0) await this.#judgeTexts(texts, rows);
  }

  async #judgeTexts(texts: Rows, rows: number[]): Promise<void> {
    const { check, judges } = this;
    const answers = await evaluate(this.evaluator, check, texts).catch((error: unknown) => {
      if (error instanceof ServerRefusal) return error;
      throw error;
    });
    if (answers instanceof ServerRefusal) return this.#findRefused(texts, rows, answers);
    this.#hasAnswered = true;
    answers.forEach((answer, i) =>
      check.checked.forEach(({ type }, column) => {
        const [expected, generated] = answer.slice(column * 2);
        if (areEqual(type, expected, generated)) return;
        const shown = generated === null ? 'NULL' : quoted(generated);
        judges[column].loss('coerce', rows[i], `would be replaced, since the target generates ${shown} for this row`);
      }),
    );
  }

  /** The server does not say which row it could not compute, so the rows are halved until that is known. */
  async #findRefused(texts: Rows, rows: number[], { message }: ServerRefusal): Promise<void> {
    if (rows.length === 1 || (!this.#hasAnswered && this.#refusedRows >= MOST_REFUSED)) {
      this.#refusedRows++;
      const reason = `cannot be compared with the one that the target generates. ${message.replace(/\.$/, '')}`;
      for (const row of rows) for (const judge of this.judges) judge.loss('coerce', row, reason);
      return;
    }
    const half = rows.length >> 1;
    await this.#judgeTexts(texts.slice(0, half), rows.slice(0, half));
    await this.#judgeTexts(texts.slice(half), rows.slice(half));
  }
}

export interface GeneratedCheck extends Question {
  /** There is one pair for each checked column. Their source columns are read after those that are loaded. */
  pairs: ColumnPair[];
  /** Whether the job has the flag --excludecolumns. */
  mayExclude: boolean;
}
