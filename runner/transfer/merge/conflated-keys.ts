import type { Source } from '../../engines/api/index.js';
import type { SqlPlan } from '../../read/index.js';
import type { Connected } from '../../runtime/index.js';
import { selectFrom, statement } from '../../split/index.js';
import { displayName, NEW, OLD } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import { aboutTarget, UnfitRows } from '../failures.js';
import { differIn, equalIn, indexStaged, keyTexts, matched, type Merge, nameOfKey, staged } from './staged-sql.js';

/*
 * A target's collation may take two of the source's keys for one, such as ab and AB. One row would then replace the
 * other.
 */

const OTHER = 'rowferry_other';
const KEYS_PER_QUESTION = 200;
const MOST_RESPELLED = 100_000;

const textKeysOf = ({ increment }: Merge): Column[] => increment.key.filter(({ type }) => type.kind === 'text');

function conflation({ plan }: Merge, keys: string): UnfitRows {
  return new UnfitRows(
    'KEY_CONFLICT',
    `The source has different keys that ${displayName(plan.table)} takes for one: ${keys}. ` +
      "Give the target's key a type and a collation that tell them apart, such as a binary one, or add to --mergekey.",
    aboutTarget(plan.table),
  );
}

/** Call it when a key is `repeated` among the staged rows, before one of them is taken for the newest version. */
export async function refuseConflatedKeys(merge: Merge, repeated: string): Promise<void> {
  const { target, dialect, work, increment } = merge;
  const texts = textKeysOf(merge);
  if (texts.length > 0) {
    const pairs = `SELECT ${keyTexts(merge, NEW)}, ${keyTexts(merge, OTHER)} FROM ${staged(merge)}
      JOIN ${dialect.table(work)} ${OTHER} ON ${equalIn(merge, increment.key, NEW, OTHER)} WHERE ${differIn(merge, texts, NEW, OTHER)}`;
    const [pair] = await target.query(dialect.limit(pairs, 1));
    if (pair)
      throw conflation(merge, `${nameOfKey(merge, pair)} and ${nameOfKey(merge, pair.slice(increment.key.length))}`);
  }
  if (increment.isUniqueInSource) throw conflation(merge, repeated);
}

/**
 * A staged key that matches another spelling in the target is either that row, respelled, or another row. It is another
 * row if the source still has the target's spelling, which a run that reads only some rows has to ask.
 */
export async function refuseRespelledKeys(merge: Merge, source: Connected<Source>, read: SqlPlan): Promise<void> {
  const { target, dialect, plan, spec, increment } = merge;
  // A merge of the whole source has both spellings among its staged rows, and finds them there. If a
  // comparison has left one of them out, the count of rows shows it.
  const readsAll =
    spec.write.mode === 'Merge' && read.selection.where === undefined && spec.read.split.valuesQuery === undefined;
  if (readsAll || merge.progress.unchanged || !dialect.comparisons.exactText) return;
  const texts = textKeysOf(merge);
  if (texts.length === 0) return;
  const { key } = increment;
  // The target's text for a value is the source's too only for these types. The question leaves out the key's other
  // columns.
  const asked = key.flatMap((column, at) => {
    const { from } = plan.pairs.find(({ to }) => to === column)!;
    const isPortable = from.type.kind === column.type.kind && ['integer', 'date'].includes(from.type.kind);
    return texts.includes(column) || isPortable ? { at, type: from.type, sql: source.dialect.quote(from.name) } : [];
  });
  const whole = { ...read.selection, where: undefined };

  await indexStaged(merge);
  const respelled = `SELECT ${keyTexts(merge, OLD)}, ${keyTexts(merge, NEW)} FROM ${matched(merge)} WHERE ${differIn(merge, texts, OLD, NEW)}`;
  const pairs = (await target.query(dialect.limit(respelled, MOST_RESPELLED + 1))) as string[][];
  if (pairs.length > MOST_RESPELLED) {
    throw new UnfitRows(
      'KEY_CONFLICT',
      `Over ${MOST_RESPELLED} keys are spelled otherwise in ${displayName(plan.table)} than in the source, such as ${nameOfKey(merge, pairs[0])}. ` +
        'Merge the whole source once, without --watermark or --where.',
      aboutTarget(plan.table, { row: nameOfKey(merge, pairs[0]) }),
    );
  }
  while (pairs.length > 0) {
    const some = pairs.splice(0, KEYS_PER_QUESTION);
    const isOld = (pair: string[]): string =>
      asked.map(({ at, type, sql }) => `${sql} = ${source.dialect.keyLiteral(pair[at], type)}`).join(' AND ');
    const list = `DISTINCT ${asked.map(({ type, sql }) => source.dialect.keyText(sql, type)).join(', ')}`;
    const found = await source.session.query(statement(whole, selectFrom(whole, list, some.map(isOld).join(' OR '))));
    // A source that is as lenient as the target finds the new spelling in place of the old.
    const kept = new Set(found.map((values) => JSON.stringify(values)));
    const pair = some.find((candidate) => kept.has(JSON.stringify(asked.map(({ at }) => candidate[at]))));
    if (pair) throw conflation(merge, `${nameOfKey(merge, pair)} and ${nameOfKey(merge, pair.slice(key.length))}`);
  }
}
