import { shortDigest } from '../../digest/index.js';
import type { Source, TableName } from '../../engines/api/index.js';
import { unlessRefused } from '../../errors.js';
import type { SqlPlan } from '../../read/index.js';
import type { Connected } from '../../runtime/index.js';
import { type Range, selectFrom, statement } from '../../split/index.js';
import { askWithSavepoint, codeOf } from '../../sql/index.js';
import {
  areDifferent,
  hasNewStorage,
  type Sample,
  serverOf,
  type SourceEvidence,
  storageOf,
} from '../../state/index.js';
import { type Column, isNumber } from '../../types/index.js';

/*
 * Whether the source is still the one that a mark was taken from. The catalog does not always tell, as with a query or
 * an account with few rights. So where the watermark is a number, which can start again, two old rows and the newest
 * one are remembered by their hashes. A row that changes gets a new watermark, so other values under an old number
 * and under the newest are other rows.
 */

const READS_CLOCK =
  /\b(current_(date|time|timestamp)|localtime(stamp)?|sys(date|timestamp)|utc_(date|time|timestamp))\b|\b(now|today|age|cur(date|time)|get(utc)?date|sys\w*datetime\w*|(statement|transaction)_timestamp)\s*\(|\bunix_timestamp\s*\(\s*\)/i;

export interface SourceFindings {
  evidence: SourceEvidence;
  /** Why the earlier evidence no longer holds. */
  change?: string;
  /** The newest row that was remembered is as it was, and so are the old ones that are left. */
  hasSameRows: boolean;
}

export const isTime = ({ type }: Column): boolean => ['timestamp', 'date', 'time'].includes(type.kind);

/**
 * The columns whose values stay the same between readings. A query or a view, which has no primary key, may add the
 * time of reading.
 */
export function steadyColumns({ primaryKey, selection }: SqlPlan): Column[] {
  return selection.columns.filter((column) => primaryKey.length > 0 || !isTime(column));
}

/** The hash of the one row that has each of the watermarks. */
async function hashesAt(
  { dialect, session }: Connected<Source>,
  plan: SqlPlan,
  values: string[],
): Promise<Map<string, string>> {
  const { selection, watermark } = plan;
  const { sql, type } = watermark!;
  const texts = steadyColumns(plan).map((column) => dialect.keyText(dialect.quote(column.name), column.type));
  const wanted = `${sql} IN (${values.map((value) => dialect.keyLiteral(value, type)).join(', ')})`;
  const most = 2 * values.length;
  const select = dialect.limit(selectFrom(selection, [dialect.keyText(sql, type), ...texts].join(', '), wanted), most);
  const rows = (await unlessRefused(askWithSavepoint(session)(statement(selection, select)))) ?? [];
  const isAlone = ([value]: (string | null)[]): boolean => rows.filter(([other]) => other === value).length === 1;
  return new Map(rows.length < most ? rows.filter(isAlone).map((row) => [row[0]!, shortDigest(row)]) : []);
}

async function viewTextOf(session: Source, table: TableName): Promise<string | undefined> {
  const makeup = await unlessRefused(session.withSavepoint(async () => session.madeOf?.(table)));
  return makeup && 'select' in makeup ? makeup.select : undefined;
}

/** A query or a view that reads the clock or draws random values may give other values for the same row each time. */
async function canSample({ dialect, session }: Connected<Source>, plan: SqlPlan): Promise<boolean> {
  const { watermark, selection, table, primaryKey } = plan;
  if (!isNumber(watermark!.type)) return false;
  if (primaryKey.length > 0) return true;
  const sql = table ? await viewTextOf(session, table) : `${selection.opening ?? ''} ${selection.from}`;
  const code = codeOf(dialect, sql ?? '');
  return !dialect.volatile.test(code) && !READS_CLOCK.test(code);
}

function middleOf({ low = '', high = '' }: Range): string | undefined {
  return /^-?\d+$/.test(low) && /^-?\d+$/.test(high) ? String((BigInt(low) + BigInt(high)) / 2n) : undefined;
}

/** Gathers today's evidence about the source, and compares the earlier evidence with it. */
export async function examineSource(
  end: Connected<Source>,
  plan: SqlPlan,
  range: Range,
  earlier: SourceEvidence | undefined,
): Promise<SourceFindings> {
  const [server, storage] = [await serverOf(end), await storageOf(end, plan.table)];
  const columns = shortDigest(steadyColumns(plan).map(({ name, native }) => [name, native]));
  const { old = [], newest } = earlier?.columns === columns ? earlier : {};
  const distinct = (values: (string | undefined)[]): string[] => [
    ...new Set(values.filter((value) => value !== undefined)),
  ];
  const candidates = distinct([...old.map(([value]) => value), range.low, middleOf(range)]);
  const values = distinct([...candidates, newest?.[0], range.high]);
  const hashes =
    values.length > 0 && (await canSample(end, plan)) ? await hashesAt(end, plan, values) : new Map<string, string>();
  const samplesAt = (wanted: (string | undefined)[]): Sample[] =>
    distinct(wanted).flatMap((value): Sample[] => (hashes.has(value) ? [[value, hashes.get(value)!]] : []));

  const isNewestSame = newest !== undefined && hashes.get(newest[0]) === newest[1];
  const isOldChanged = old.some(([value, hash]) => areDifferent(hash, hashes.get(value)));
  const changes = {
    'the source is another server': areDifferent(earlier?.server, server),
    'the source table has been truncated or made again': hasNewStorage(earlier?.storage, storage),
    'the source has other rows under the same watermarks': isOldChanged && newest !== undefined && !isNewestSame,
  };
  // An empty source says nothing yet, and the next run has to be able to tell that its rows are new ones.
  const samples =
    range.high === undefined
      ? { old, newest }
      : { old: samplesAt(candidates).slice(0, 2), newest: samplesAt([range.high])[0] };
  return {
    evidence: { server, storage, columns, ...samples },
    change: Object.entries(changes).find(([, holds]) => holds)?.[0],
    hasSameRows: isNewestSame && !isOldChanged,
  };
}
