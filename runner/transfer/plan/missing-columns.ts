import { Failure, quoted } from '../../errors.js';
import type { Column } from '../../types/index.js';
import type { TargetPlan } from '../model.js';
import type { LoadMode } from '../spec.js';

/* Target columns for which the source has no value. */

type Mapped = Pick<TargetPlan, 'existing' | 'pairs'>;

function unfilledIn({ existing, pairs }: Mapped): Column[] {
  const filled = new Set(pairs.map(({ to }) => to));
  return existing?.columns.filter((column) => !filled.has(column) && !column.generated) ?? [];
}

const explain = ({ name }: Column): string =>
  `Target column ${quoted(name)} is NOT NULL, has no default, and is missing from the source. Give it a default, or select a value for it.`;

export function refuseUnfilled(plan: Mapped, mode: LoadMode): void {
  // A merge may only update rows, so it is left to a server that can be trusted to refuse a new one.
  const isRequired = ({ needsValue, nullable, hasDefault }: Column): boolean =>
    needsValue === true || (!nullable && hasDefault === false && mode !== 'Merge');
  const unfilled = unfilledIn(plan).find(isRequired);
  // A trigger may be what fills it.
  if (unfilled && plan.existing?.onInsert.length === 0)
    throw new Failure('COLUMN_MISMATCH', explain(unfilled), { side: 'target', column: unfilled.name });
}

/** What to add to a server's refusal of a NULL, if that is about a column which no row has a value for. */
export function adviceOnUnfilled(plan: Mapped, refusal: string): string | undefined {
  const isNamed = (name: string): boolean => [`"${name}"`, `'${name}'`].some((spelled) => refusal.includes(spelled));
  const blamed = unfilledIn(plan).find(({ name, nullable, hasDefault }) => !nullable && !hasDefault && isNamed(name));
  return blamed && /null|default value/i.test(refusal) ? ` ${explain(blamed)}` : undefined;
}
