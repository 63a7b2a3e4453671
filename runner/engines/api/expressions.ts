import type { ColumnType } from '../../types/column.js';

/** The functions that mean the same on every engine. `now` is the session's clock, and `length` counts characters. */
export type Builtin = 'now' | 'utcnow' | 'today' | 'uuid' | 'length' | 'lower' | 'upper' | 'abs';

export type Expression =
  | { kind: 'null' }
  | { kind: 'number' | 'text'; text: string }
  | { kind: 'boolean'; value: boolean }
  | { kind: 'column'; name: string }
  | { kind: 'call'; name: Builtin; of?: Expression }
  | { kind: 'not' | 'isnull'; of: Expression }
  | { kind: 'in'; of: Expression; list: Expression[] }
  | { kind: 'binary'; operator: string; left: Expression; right: Expression };

/** How an engine writes the defaults and checks that have a neutral form. */
export interface Spelling {
  /** Its catalog's names for the builtins, in lower case. */
  reads: Record<string, Builtin>;
  /** In its catalog's strings, a backslash escapes the next character. */
  backslashEscapes?: boolean;
  /** Its catalog quotes names in [brackets]. */
  bracketedNames?: boolean;
  /** Its empty string is NULL. */
  emptyIsNull?: boolean;
  /** `into` is the type that the result meets, if known. Undefined where it has nothing of the same meaning. */
  call(name: Builtin, argument: string | undefined, into: ColumnType | undefined): string | undefined;
  /** TRUE and FALSE, where a boolean column takes those and not 1 and 0. */
  hasBooleans?: boolean;
  /** A literal for such a column, where a plain string is not one. */
  literal?(text: string, type: ColumnType): string | undefined;
}
