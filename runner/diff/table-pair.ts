import type { TableName } from '../engines/api/index.js';
import { Failure, quoted } from '../errors.js';
import type { Checksum, Log } from '../log/index.js';
import { allowedKinds, type ColumnPair, type ReadSpec, type SqlPlan } from '../read/index.js';
import { matchName } from '../sql/index.js';
import type { WriteSpec } from '../transfer/index.js';
import { canConvert } from '../types/index.js';

/** A table or query of the source, and the target table that should equal it. */
export interface TablePair extends Pick<WriteSpec, 'mapMethod' | 'renamed'> {
  source: SqlPlan;
  table: TableName;
  /** The spec from which the source's plan was made. */
  read: ReadSpec;
  log: Log;
  /**
   * A FROM item for the target table's own rows, if its name alone also selects those of tables that inherit from it.
   */
  targetFrom?: string;
  targetWhere?: string;
  key?: string[];
  /** The checksum of the rows that a transfer sent. If the target matches it, the source is not read. */
  checksum?: Checksum;
}

export interface MatchedColumns {
  pairs: ColumnPair[];
  /** The columns that identify a row, by their names in the source. It is empty if no key is known. */
  key: string[];
  /** One sentence for each column of the source that cannot be compared. */
  differences: string[];
  onlyInTarget: string[];
}

/** Takes the key from `--key`, or else the primary key of either side, if all its columns are compared. */
function comparisonKey({ source, key }: TablePair, target: SqlPlan, pairs: ColumnPair[]): string[] {
  const named = key?.map((name) => {
    const pair = matchName(name, pairs, ({ from }) => from.name);
    if (pair) return pair.from.name;
    throw new Failure('NOT_FOUND', `--key names ${quoted(name)}, which is not among the columns that are compared.`, {
      table: source.label,
      column: name,
    });
  });
  const keys = [
    source.primaryKey.map((name) => pairs.find(({ from }) => from.name === name)),
    target.primaryKey.map((name) => pairs.find(({ to }) => to.name === name)),
  ];
  const complete = keys.find((parts): parts is ColumnPair[] => parts.length > 0 && !parts.includes(undefined));
  return named ?? complete?.map(({ from }) => from.name) ?? [];
}

export function matchColumns(tablePair: TablePair, target: SqlPlan): MatchedColumns {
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
  return { pairs, key: comparisonKey(tablePair, target, pairs), differences, onlyInTarget };
}
