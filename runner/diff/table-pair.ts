import type { TableName } from '../engines/api/catalog.js';
import { Failure, quoted } from '../errors.js';
import type { Log } from '../log/log.js';
import type { Proof } from '../log/summary.js';
import { allowedKinds, type ColumnPair } from '../read/column-pairs.js';
import type { SourcePlan } from '../read/source-plan.js';
import type { ReadSpec } from '../read/spec.js';
import { matchName } from '../sql/names.js';
import type { WriteSpec } from '../transfer/spec.js';
import { canConvert } from '../types/conversion.js';

/** A source's table or query, and the table that should equal it. */
export interface TablePair extends Pick<WriteSpec, 'mapMethod' | 'renamed'> {
  source: SourcePlan;
  table: TableName;
  /** How the source's plan was made. */
  read: ReadSpec;
  log: Log;
  /** The FROM item for the target table's own rows, where its name also gives those of others. */
  targetFrom?: string;
  targetWhere?: string;
  key?: string[];
  /** What a transfer sent. If the target holds just that, the source is not read. */
  proof?: Proof;
}

export interface Matched {
  pairs: ColumnPair[];
  /** By the source's names. */
  key: string[];
  /** Why some columns cannot be compared. */
  differences: string[];
  onlyInTarget: string[];
}

function keyOf({ source, key }: TablePair, target: SourcePlan, pairs: ColumnPair[]): string[] {
  const named = key?.map((name) => {
    const pair = matchName(name, pairs, ({ from }) => from.name);
    if (pair) return pair.from.name;
    throw new Failure('NOT_FOUND', `--key names ${quoted(name)}, which is not among the columns that are compared.`);
  });
  const keys = [
    source.primaryKey.map((name) => pairs.find(({ from }) => from.name === name)),
    target.primaryKey.map((name) => pairs.find(({ to }) => to.name === name)),
  ];
  const whole = keys.find((parts) => parts.length > 0 && !parts.includes(undefined));
  return named ?? whole?.map((pair) => pair!.from.name) ?? [];
}

export function matchColumns(tablePair: TablePair, target: SourcePlan): Matched {
  const { source, read, mapMethod, renamed } = tablePair;
  const available = target.selection.columns;
  const found = source.selection.columns.map((from, i) => ({
    from,
    to:
      mapMethod === 'Position'
        ? available.at(i)
        : matchName(renamed?.get(from.name) ?? from.name, available, ({ name }) => name),
  }));
  const allowed = allowedKinds(
    found.map(({ from, to }) => [from.name, (to ?? from).name]),
    read.losses,
  );
  const differences: string[] = [];
  const pairs = found.flatMap(({ from, to }, i) => {
    if (to && canConvert(from.type, to.type)) return { from, to, allowed: allowed[i] };
    differences.push(
      to
        ? `Column ${from.name} is ${from.native} in the source, which no value of ${to.native} can equal`
        : `Column ${from.name} is not in the target`,
    );
    return [];
  });
  const excluded = read.excludeColumns?.map((name) => name.toLowerCase()) ?? [];
  const onlyInTarget = available
    .filter((column) => !read.columns && !found.some(({ to }) => to === column))
    .map(({ name }) => name)
    .filter((name) => !excluded.includes(name.toLowerCase()));
  return { pairs, key: keyOf(tablePair, target, pairs), differences, onlyInTarget };
}
