import type { Batch } from '../batch/index.js';
import { Failure, quoted, shorten } from '../errors.js';
import type { Summary } from '../log/index.js';
import { type Judge, LOSS_KINDS, type LossKind, textOf } from '../types/index.js';
import type { ColumnPair } from './column-pairs.js';
import type { GeneratedCheck } from './generated-values.js';
import { type Reject, rowAt } from './reject.js';

const NULLING: LossKind[] = ['zerodate', 'outofrange', 'empty'];

/** Counts the values of one column that changed in one way, or that would change. */
export interface Finding {
  /** This is absent for values that no flag allows. */
  kind?: LossKind;
  column: string;
  allowed: boolean;
  count: number;
  example: string;
}

export interface VerdictRules {
  sourceLabel: string;
  targetLabel: string;
  pairs: ColumnPair[];
  primaryKey: string[];
  /** Values that would stop the load are counted instead. */
  checkOnly: boolean;
  /**
   * Rows with such values are rejected instead. With `holdsRows`, each payload keeps its values, so that the writer can
   * encode some of its rows again.
   */
  rejecting?: { holdsRows: boolean };
  generated?: GeneratedCheck;
}

export function allowFlag(kind: LossKind, column: string): string {
  if (/^\w+$/.test(column)) return `--allow ${kind}:${column}`;
  return `--allow '${kind}:"${column.replaceAll('"', '""').replaceAll("'", "'\\''")}"'`;
}

export function generatedAdvice(column: string, mayExclude: boolean): string {
  const exclusion = mayExclude ? `name ${column} in --excludecolumns, or ` : '';
  return `To leave the column to the target, ${exclusion}add ${allowFlag('coerce', column)}.`;
}

export function mergeFindings<F extends { kind?: string; column: string; count: number }>(findings: F[]): F[] {
  const merged = new Map<string, F>();
  for (const finding of findings) {
    const key = `${finding.kind}:${finding.column}`;
    const earlier = merged.get(key);
    merged.set(key, earlier ? { ...earlier, count: earlier.count + finding.count } : finding);
  }
  return [...merged.values()];
}

/** Decides on each value that cannot arrive unchanged: counts it, or stops the run and says where it is. */
export class Verdicts {
  readonly #findings = new Map<string, Finding>();
  readonly #rejected = new Map<number, Reject>();
  /** The batch's place in the source: its chunk, and the number of rows before it. */
  chunk = '';
  rowsBefore = 0;

  constructor(
    private readonly rules: VerdictRules,
    private readonly batch: Batch,
    /** This is called for each value that would stop a load. */
    private readonly onMisfit?: (column: number, row: number) => void,
  ) {}

  /** The findings, in the order of the columns. */
  get findings(): Finding[] {
    const placeOf = ({ column }: Finding): number => this.rules.pairs.findIndex(({ from }) => from.name === column);
    return [...this.#findings.values()].sort((a, b) => placeOf(a) - placeOf(b));
  }

  isRejected(row: number): boolean {
    return this.#rejected.has(row);
  }

  /** Ends the batch, and gives its rejected rows in their order. */
  endBatch(): Map<number, Reject> {
    const rejected = new Map([...this.#rejected].sort(([a], [b]) => a - b));
    this.#rejected.clear();
    return rejected;
  }

  judgeOf(column: number): Judge {
    const refuse = (row: number, reason: string): void => this.#record(column, undefined, row, reason);
    return {
      refuse,
      loss: (kind, row, reason) => {
        if (NULLING.includes(kind) && !this.rules.pairs[column].to.nullable && this.#passes(column, kind)) {
          refuse(row, `${reason}, and cannot be loaded as NULL since the column is NOT NULL`);
        }
        this.#record(column, kind, row, reason);
      },
    };
  }

  #passes(column: number, kind: LossKind): boolean {
    return this.rules.checkOnly || this.rules.pairs[column].allowed.includes(kind);
  }

  #record(column: number, kind: LossKind | undefined, row: number, reason: string): void {
    const key = `${kind}:${column}`;
    const { from, to, allowed: allowedKinds } = this.rules.pairs[column];
    const allowed = kind !== undefined && allowedKinds.includes(kind);
    if (!allowed) this.onMisfit?.(column, row);
    if (this.#rejected.has(row)) return;
    const earlier = this.#findings.get(key);
    if (earlier) {
      earlier.count++;
      return;
    }
    const example = `${this.#describe(column, row)} ${reason} (target ${this.rules.targetLabel}, ${to.name} ${shorten(to.native, 100)}).`;
    if (!allowed && !this.rules.checkOnly) {
      if (!this.rules.rejecting) {
        const subject = {
          side: 'source',
          table: this.rules.sourceLabel,
          column: from.name,
          row: this.placeOf(row),
        } as const;
        throw new Failure('VALUE_DOES_NOT_FIT', `${example} ${this.#adviceOn(column, kind)}`, subject);
      }
      const columns = this.rules.pairs.map((pair) => pair.from);
      return void this.#rejected.set(row, { reason: example, row: rowAt(columns, this.batch.vectors, row) });
    }
    this.#findings.set(key, { kind, column: from.name, allowed, count: 1, example });
  }

  #adviceOn(column: number, kind: LossKind | undefined): string {
    const { pairs, generated } = this.rules;
    const { from, to } = pairs[column];
    if (generated && to.generated && kind === 'coerce') return generatedAdvice(from.name, generated.mayExclude);
    const other = kind ? `add ${allowFlag(kind, from.name)} to ${LOSS_KINDS[kind]}` : 'correct or filter the row';
    return `Change the target column, or ${other}.`;
  }

  #valueAt(column: number, row: number): string {
    const vector = this.batch.vectors[column];
    const { type } = this.rules.pairs[column].from;
    if (!vector.valid[row]) return 'NULL';
    const text = textOf(type, vector, row);
    return /^[\w.+-]{1,64}$/.test(text) && type.kind !== 'text' ? text : quoted(text);
  }

  /** Names a row by its key, or else by its position. */
  placeOf(row: number): string {
    const { pairs, primaryKey } = this.rules;
    const parts = primaryKey.map((name) => pairs.findIndex(({ from }) => from.name === name));
    return parts.length > 0 && !parts.includes(-1)
      ? parts.map((part, i) => `${primaryKey[i]}=${this.#valueAt(part, row)}`).join(', ')
      : `${this.rowsBefore + row + 1}${this.chunk && ` of the chunk ${this.chunk}`}`;
  }

  #describe(column: number, row: number): string {
    const { pairs, sourceLabel } = this.rules;
    return `In ${sourceLabel}, column ${quoted(pairs[column].from.name)}, row ${this.placeOf(row)}: the value ${this.#valueAt(column, row)}`;
  }
}

export function allowedIn(findings: Finding[]): Summary['allowed'] {
  return findings.flatMap(({ kind, column, count }) => (kind ? { kind, column, count } : []));
}
