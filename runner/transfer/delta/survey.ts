import type { ForeignKey, InPlace, InPlaceFacts, TableName } from '../../engines/api/index.js';
import { quoted, unlessRefused } from '../../errors.js';
import { allKeysTo } from '../../schemas/index.js';
import { changesReferrers, displayName, refersToItself } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import type { Probe, ProbeContext, Reload } from '../facts.js';
import { KEYS_ARE_REQUIRED, MISSING_GRANT_TO_STAGE } from '../load/staged.js';

/* Whether a table can be reloaded by changing only the rows that differ, and how. */

/** All that is attached to the table, and that another session could change during the load. */
export interface Attachments extends InPlaceFacts {
  /** The foreign keys that refer to the table. */
  readonly keysTo: ForeignKey[];
}

export interface Survey extends Attachments {
  /** The target's columns that are loaded. */
  readonly columns: Column[];
  readonly mayRead: boolean;
  /** The session finds an `=` for each column of the key. An extension's may be off the search path. */
  readonly comparesKeys: boolean;
  readonly mayUpdate: boolean;
}

export async function attachmentsOf(
  { target, dialect, endpoint, plan: { table } }: Omit<ProbeContext, 'shadowName'>,
  inPlace: InPlace,
): Promise<Attachments> {
  return { ...(await inPlace.describe(table)), keysTo: await allKeysTo({ session: target, dialect, endpoint }, table) };
}

/** Whether the server accepts a SELECT of these expressions from the table. No row is read. */
export async function maySelect(
  { target, dialect }: Pick<ProbeContext, 'target' | 'dialect'>,
  table: TableName,
  list: string[],
): Promise<boolean> {
  const select = dialect.limit(`SELECT ${list.join(', ')} FROM ${dialect.table(table)}`, 0);
  return (await unlessRefused(target.withSavepoint(() => target.query(select)))) !== undefined;
}

/** Undefined if the engine has no deltas. */
export const SURVEY_FOR_DELTA: Probe<Survey | undefined> = async (context) => {
  const { target, dialect } = context;
  const { table, columns } = context.plan;
  if (!target.inPlace) return undefined;
  const attachments = await attachmentsOf(context, target.inPlace);
  const accepts = (list: string[]): Promise<boolean> => maySelect(context, table, list);
  const names = columns.map(({ name }) => name);
  const values = names.map((name) => dialect.quote(name));
  const keysEqual = attachments.primaryKey.map((name) => `${dialect.quote(name)} = ${dialect.quote(name)}`);
  const comparesKeys = await accepts([...values, ...keysEqual]);
  const mayRead = comparesKeys || (await accepts(values));
  const mayUpdate = (await target.missingGrant('UPDATE', table, names)) === undefined;
  return { ...attachments, columns, mayRead, comparesKeys, mayUpdate };
};

export interface DeltaPlan {
  readonly survey: Survey;
  readonly key: Column[];
  /** A changed row is updated. Otherwise it is deleted and inserted again, as a full reload would do. */
  readonly updates: boolean;
}

/** Two equal values of these types may still be spelled differently, and an UPDATE does not respell a key of them. */
const hasSpellings = ({ type }: Column): boolean =>
  ['float', 'interval', 'json', 'array', 'geometry'].includes(type.kind) ||
  (type.kind === 'decimal' && type.unconstrained === true);

function whyNoUpdate({ barsUpdate, mayUpdate }: Survey, key: Column[]): string | undefined {
  const spelled = key.find(hasSpellings);
  if (spelled) return `an UPDATE would not respell its key column ${quoted(spelled.name)}`;
  return barsUpdate ?? (mayUpdate ? undefined : 'the account may not update it');
}

/** Gives an obstacle that `--publish delta` waives: a way in which the result would differ from a full reload's. */
function unlikeReload({ existing }: Reload, { columns, onUpdate }: Survey, mustUpdate: boolean): string | undefined {
  const unloaded = existing.columns.find(
    ({ name, generated }) => !generated && !columns.some((column) => column.name === name),
  );
  if (unloaded) return `its column ${quoted(unloaded.name)} is not loaded, and would keep its old values`;
  const [fired] = [...existing.onInsert, ...existing.onDelete, ...(mustUpdate ? onUpdate : [])];
  return fired && `${fired} would fire only for the changed rows`;
}

/** The plan, or why there can be no delta. */
export function deltaOrObstacle(situation: Reload, isAsked = situation.write.publish === 'delta'): DeltaPlan | string {
  const { existing, write, linkage, answer } = situation;
  if (write.commitsChunks) return '--commit chunk writes straight to it';
  if (write.rejects) return '--maxerrors leaves rows out';
  if (linkage === 'in the target') return 'it is loaded together with linked tables';
  if (!existing.transactional) return 'it has no transactions';
  if (existing.children.length > 0) return 'it has inheritance children';
  if (existing.barsDelete) return existing.barsDelete;
  const survey = answer(SURVEY_FOR_DELTA);
  if (!survey) return 'the engine has no such route';
  if (survey.unseen) return survey.unseen;
  if (survey.primaryKey.length === 0) return 'it has no primary key';
  const key = survey.primaryKey.flatMap((name) => survey.columns.filter((column) => column.name === name));
  if (key.length < survey.primaryKey.length) return 'its primary key is not loaded';
  if (!survey.mayRead) return 'the account may not read it';
  if (!survey.comparesKeys) return "the operator that compares its key is not on the account's search path";
  if (answer(MISSING_GRANT_TO_STAGE)) return 'the account may not create a work table';
  if (answer(KEYS_ARE_REQUIRED)) return 'the server would refuse a work table without a primary key';

  const spreading = survey.keysTo.find(({ onDelete }) => changesReferrers(onDelete));
  if (spreading)
    return `the foreign key ${spreading.name} of ${displayName(spreading.table)} is ON DELETE ${spreading.onDelete}`;
  const isReferred = survey.keysTo.length > 0;
  // Where keys are checked row by row, the order of a delta's changes could fail although a full reload would not.
  if (!isAsked && existing.referrers.length === 0 && survey.keysTo.some(refersToItself)) return 'it refers to itself';
  const barsUpdate = whyNoUpdate(survey, key);
  if (isReferred && barsUpdate) return barsUpdate;
  const unlike = !isAsked && unlikeReload(situation, survey, isReferred);
  if (unlike) return unlike;
  const isUpdateSafe = !barsUpdate && !survey.hasOtherUnique && (isAsked || survey.onUpdate.length === 0);
  return { survey, key, updates: isReferred || isUpdateSafe };
}
