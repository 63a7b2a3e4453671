import type { ColumnType } from '../../types/index.js';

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
  /** Maps the catalog's names for the builtins, in lower case, to the builtins. */
  reads: Record<string, Builtin>;
  /** In the catalog's strings, a backslash escapes the next character. */
  backslashEscapes?: boolean;
  /** The catalog quotes names in [brackets]. */
  bracketedNames?: boolean;
  /** The server takes an empty string for NULL. */
  emptyIsNull?: boolean;
  /**
   * Spells a call, or gives undefined if the engine has nothing of the same meaning. `into` is the type that the result
   * is stored as or compared with, if that is known.
   */
  call(name: Builtin, argument: string | undefined, into: ColumnType | undefined): string | undefined;
  /** A boolean column takes TRUE and FALSE, and not 1 and 0. */
  hasBooleans?: boolean;
  /** Spells a literal for a column of that type, if a plain string would not do. */
  literal?(text: string, type: ColumnType): string | undefined;
}
