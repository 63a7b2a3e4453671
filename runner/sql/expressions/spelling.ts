import type { Spelling } from '../../engines/api/index.js';
import type { ColumnType } from '../../types/index.js';

/** The names that every catalog gives to these builtins. */
export const COMMON_READS: Spelling['reads'] = { current_timestamp: 'now', lower: 'lower', upper: 'upper', abs: 'abs' };

export const isInstant = (type: ColumnType | undefined): boolean => type?.kind === 'timestamp' && type.zone === 'utc';

/** Spells the builtins for an engine that has them all, most of them under the standard's names. */
export function standardCalls(own: Record<'utcnow' | 'uuid' | 'length', string>): Spelling['call'] {
  const calls = { now: 'CURRENT_TIMESTAMP', today: 'CURRENT_DATE', lower: 'lower', upper: 'upper', abs: 'abs', ...own };
  return (name, argument, into) => {
    if (name === 'utcnow' && isInstant(into)) return calls.now;
    return argument === undefined ? calls[name] : `${calls[name]}(${argument})`;
  };
}
