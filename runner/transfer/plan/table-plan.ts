import { addressOf, together } from '../../connection/index.js';
import { digest } from '../../digest/index.js';
import type { RowSource, TableName, TargetTable } from '../../engines/api/index.js';
import { fitHeadings, identityOf, planRowSource, type SourcePlan, sqlPlanOf, withSelection } from '../../read/index.js';
import { speaksSql } from '../../runtime/index.js';
import { loadSchemas, Namer } from '../../schemas/index.js';
import type { Context, FoundSource, TablePlan, TargetClaim, TargetPlan } from '../model.js';
import { outlivesProcess, type RunSpec, type TransferSpec } from '../spec.js';
import { asSql } from '../sql-source.js';
import { withWatermark } from '../watermark/find-mark.js';
import { stateTablesOf } from '../work-table.js';
import { checkChosenColumns, warnOfIdleTypes } from './chosen-columns.js';
import { addColumns, driftFailure, findDrift } from './drift.js';
import { planIncrement } from './increment.js';
import { refuseOwnRows } from './own-rows.js';
import { planStreams } from './plan-streams.js';
import { reportColumns } from './report.js';
import { planTarget, targetExists } from './target-plan.js';

function withLoadedColumns(
  source: SourcePlan,
  { pairs, generated, format }: TargetPlan,
  { purpose }: RunSpec,
): SourcePlan {
  return withSelection(source, {
    columns: [...pairs, ...(generated?.pairs ?? [])].map(({ from }) => from),
    raw: format.raw && purpose !== 'check',
    ...(pairs.length !== source.selection.columns.length && { wholeQuery: undefined }),
  });
}

/** Plans a source without SQL, for the columns that the target has or for new ones. */
async function planRowsFor({ spec, target, log }: Context, source: RowSource, table: TableName): Promise<SourcePlan> {
  const exists = await targetExists(target.session, table, spec).catch(async (error: unknown) => {
    // A mistyped path gives the table a wrong name too, and is the fault to report.
    if (!spec.write.table) await source.check();
    throw error;
  });
  const { nameCase, addColumns: addsColumns, mapMethod } = spec.write;
  const existing = exists ? await target.session.describeTable(table) : undefined;
  const expected = mapMethod === 'Position' ? undefined : existing?.columns.map(({ name }) => name);
  const namer = new Namer(await (await loadSchemas(target.endpoint.engine)).naming(target.session), nameCase);
  const fitNames = (headings: string[]): string[] => fitHeadings(headings, namer, expected);
  return planRowSource(source, spec.read, { expected, addsColumns, infersTypes: !exists, fitNames }, log);
}

/**
 * Adds the source's new columns to the target, or fails. A run that writes nothing leaves them out of the source's plan
 * instead.
 */
async function meetDrift(
  context: Context,
  spec: TransferSpec,
  source: SourcePlan,
  table: TableName,
  existing: TargetTable | undefined,
): Promise<[SourcePlan, TargetTable | undefined]> {
  const { session } = context.target;
  if (!existing) return [source, undefined];
  const drift = await findDrift(context, spec, { table, existing: existing.columns }, source);
  if (!drift) return [source, existing];
  if (!spec.write.addColumns) throw driftFailure(drift, table);
  if (spec.run.purpose === 'load')
    return addColumns(context, drift.statements).then(async () => [source, await session.describeTable(table)]);
  for (const statement of drift.statements) context.log.info(`Would add a column : ${statement}`);
  const columns = source.selection.columns.filter((column) => !drift.columns.includes(column));
  return [withSelection(source, { columns, wholeQuery: undefined }), existing];
}

/**
 * A sharded run leaves out the source's address, which may differ from one machine to the next. Its plan holds the
 * server's identity.
 */
function fingerprintOf(
  { spec: { read, write, run }, source: { endpoint, session } }: Context,
  source: SourcePlan,
  { table, pairs, existing }: TargetPlan,
): string {
  const columns = pairs.map(({ from, to }) => [from.name, from.native, to.name, to.native, to.nullable]);
  const window = [read.watermark, read.lookback, read.watermarkFrom];
  // Stored runs hold this digest, so the form of what goes into it is part of the state's format.
  const settings = [
    write.mode,
    ...window,
    write.verify === true,
    write.rejects !== undefined,
    sqlPlanOf(source)?.rangeKey?.sql,
  ];
  const address = run.lifetime === 'sharded' ? undefined : addressOf(endpoint);
  return digest(address, identityOf(endpoint, session, source), table, !existing, columns, settings);
}

/** Fails, before anything is read or written, if the state that the run has to keep would halt a subscriber. */
async function refuseHaltingSubscribers({ ledger, spec }: TargetClaim): Promise<void> {
  const lasting = [
    ...stateTablesOf(spec),
    ...(outlivesProcess(spec.run) ? (['runs', 'chunks', 'notes'] as const) : []),
  ];
  if (lasting.length > 0 && spec.run.purpose !== 'check' && ledger.kind === 'tables')
    await ledger.tables.refusePublishing(lasting);
}

/** Maps the columns, and finds what an earlier run has left to go by. Call it with the run's lock held. */
export async function planTable(
  context: Context,
  claim: TargetClaim,
  given: FoundSource,
  table: TableName,
): Promise<TablePlan> {
  // Planning a source without SQL may read whole files, after which the target is looked at anew.
  const known = given.kind === 'sql' ? claim.tableExists : undefined;
  const [, described] = await together(
    claim.target,
    async () => given.kind === 'sql' && refuseOwnRows(context, given, table),
    async () => (known ? claim.target.describeTable(table) : undefined),
  );
  await refuseHaltingSubscribers(claim);
  const found = given.kind === 'sql' ? given : await planRowsFor(context, given.rows, table);
  const { write, run } = context.spec;
  const byName = found.kind === 'sql' ? write.addColumns : found.hasHeadings;
  const spec: TransferSpec = {
    ...context.spec,
    write: { ...write, mapMethod: write.mapMethod ?? (byName ? 'Name' : undefined) },
  };
  checkChosenColumns(spec, found, table);
  const isThere = await targetExists(context.target.session, table, spec, known);
  const asFound = isThere ? (described ?? (await claim.target.describeTable(table))) : undefined;
  const [planned, existing] = await meetDrift(context, spec, found, table, asFound);
  if (existing && write.types && !write.addColumns && run.tablesAtOnce === undefined) warnOfIdleTypes(context.log);
  // A key that may repeat in the source cannot become one that may not.
  const keysRepeat = speaksSql(context.source) && context.source.session.keysRepeat;
  const primaryKey = keysRepeat && !context.target.session.keysRepeat ? [] : planned.primaryKey;
  const target = await planTarget({ ...claim, spec }, { table, existing }, { ...planned, primaryKey });
  reportColumns(context.log, spec, planned, target);
  const source = withLoadedColumns(planned, target, run);
  const plan: TablePlan = {
    source,
    omitted: planned.selection.columns.flatMap((column) =>
      target.pairs.some(({ from }) => from === column) ? [] : column.name,
    ),
    target,
    increment: await planIncrement(context, source, target),
    fingerprint: fingerprintOf(context, source, target),
  };
  const sql = asSql(context, plan);
  const { ledger } = claim;
  const marked = sql && ledger.kind === 'tables' ? await withWatermark(sql.context, ledger.tables, sql.plan) : plan;
  const final = await planStreams(context, marked);
  context.log.info(`Degree of parallelism was computed to ${final.source.streams?.first ?? source.readers}`);
  return final;
}
