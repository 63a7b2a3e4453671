import { shortDigest } from '../../digest/index.js';
import type { Dialect, Target } from '../../engines/api/index.js';
import type { Connected } from '../../runtime/index.js';
import { areDifferent, asciiJson, storageOf, type TargetEvidence } from '../../state/index.js';
import type { Column } from '../../types/index.js';
import type { Increment, Load, TargetPlan } from '../model.js';

/*
 * Whether the target still holds the rows behind a mark. It is common to delete old rows and then rewrite the table to
 * free their space. So a new file is no evidence, and only the newest row that was loaded is looked for.
 */

/** A longer key would not fit into a mark's column. */
const LONGEST_ROW = 200;

type Side = Pick<Connected<Target>, 'dialect' | 'session'>;

const columnsOf = ({ key, watermark }: Increment): Column[] => [
  ...new Set([...key, ...(watermark ? [watermark] : [])]),
];

const shapeOf = (increment: Increment): string =>
  shortDigest(columnsOf(increment).map(({ name, native }) => [name, native]));

/** Whether the target has the row, or a later version of it, which another job may have merged. */
async function holds(
  { dialect, session }: Side,
  { table }: TargetPlan,
  increment: Increment,
  values: string[],
): Promise<boolean> {
  const { key } = increment;
  const conditions = columnsOf(increment).map((column, i) => {
    const operator = key.length > 0 && !key.includes(column) ? '>=' : '=';
    return `${dialect.quote(column.name)} ${operator} ${dialect.keyLiteral(values[i], column.type)}`;
  });
  const select = `SELECT 1 AS found FROM ${dialect.table(table)} WHERE ${conditions.join(' AND ')}`;
  return (await session.query(dialect.limit(select, 1))).length > 0;
}

/** Why the target no longer has the rows that earlier runs loaded, if it shows that. */
export async function changeInTarget(
  side: Side,
  plan: TargetPlan,
  increment: Increment,
  { table, newest }: TargetEvidence = {},
): Promise<string | undefined> {
  if (plan.existing?.isEmpty) return 'the target is empty';
  if (table && areDifferent(table, (await storageOf(side, plan.table))?.table))
    return 'the target has been swapped or made again';
  if (newest?.columns === shapeOf(increment) && !(await holds(side, plan, increment, newest.values)))
    return 'the target lacks the newest row that was loaded';
  return undefined;
}

/** Not every server has MAX for bytes or a UUID. Their text has a fixed length, and so the same order. */
function sortable(dialect: Dialect, { name, type }: Column): string {
  return type.kind === 'binary' || type.kind === 'uuid'
    ? dialect.keyText(dialect.quote(name), type)
    : dialect.quote(name);
}

/** Call it in the publishing transaction, once the rows are in the target. */
export async function examineTarget(
  load: Load,
  increment: Increment,
  earlier: TargetEvidence | undefined,
): Promise<TargetEvidence> {
  const { target: session, dialect, plan } = load;
  const side = { dialect, session };
  const rows = dialect.table(plan.destination);
  const texts = columnsOf(increment).map(({ name, type }) => dialect.keyText(dialect.quote(name), type));
  const mark = increment.watermark && sortable(dialect, increment.watermark);
  const select = `SELECT ${texts.join(', ')} FROM ${rows}${mark ? ` WHERE ${mark} = (SELECT MAX(${mark}) FROM ${rows})` : ''}`;
  const [values] = (await session.query(dialect.limit(select, 1))) as (string[] | undefined)[];
  // The target may have refused that row, or a trigger may have changed it.
  const isUsable =
    values?.every((value) => value !== null) &&
    asciiJson(values).length <= LONGEST_ROW &&
    (await holds(side, plan, increment, values));
  return {
    table: (await storageOf(side, plan.table))?.table,
    newest: isUsable ? { columns: shapeOf(increment), values: values! } : earlier?.newest,
  };
}
