import type { Endpoint } from '../connection/index.js';
import { type Chunk, WHOLE } from '../engines/api/index.js';
import { Failure } from '../errors.js';
import { type FileFormat, loadFormat } from '../formats/index.js';
import { type ExportJob, type FileSettings, fileSettingsOf, mergesParts } from '../job/index.js';
import type { Log, Summary } from '../log/index.js';
import {
  allowedIn,
  allowedKinds,
  checkValues,
  type ColumnPair,
  findingsOf,
  readSpecOf,
  sqlPlanOf,
  startFeed,
} from '../read/index.js';
import { inScope, reportConnection, type Scope, speaksSql } from '../runtime/index.js';
import { inSourceFile, storageFor, storageSecrets, type StorageWriter } from '../storage/index.js';
import { checkContents } from './contents.js';
import { type Coverage, coverageOf } from './coverage.js';
import { type PlannedFile, settleEarlier, type Settlement } from './earlier-parts.js';
import { FileNames } from './names.js';
import { publishFiles } from './publish.js';
import { type ExportSource, openExportSource } from './source.js';
import { type FileWriting, writeFiles } from './write-files.js';

async function refuseOwnSource(storage: StorageWriter, names: FileNames, paths: string[]): Promise<void> {
  for (const path of paths) {
    if (!(await storage.namesOf(path)).some((name) => names.couldBeOurs(name))) continue;
    throw new Failure(
      'SAME_SOURCE_AND_TARGET',
      `The source file ${path} is this export's output, or is named like one of its parts. Write elsewhere, or narrow the source's pattern.`,
      inSourceFile(path),
    );
  }
}

/** An export whose source has been planned and whose destination is open. */
interface Export {
  job: ExportJob;
  source: ExportSource;
  storage: StorageWriter;
  names: FileNames;
}

async function openDestination(
  job: ExportJob,
  source: ExportSource,
  scope: Scope,
  log: Log,
): Promise<Pick<Export, 'storage' | 'names'>> {
  const { endpoint, session } = source.connection;
  const table = sqlPlanOf(source.plan)?.table;
  const facts = {
    sourcedatabase: session.database,
    sourceschema: table?.schema ?? job.sourceSchema ?? '',
    sourcetable:
      table?.name ?? job.sourceTable ?? (source.plan.kind === 'rows' ? source.plan.name : undefined) ?? 'query',
    user: endpoint.user ?? '',
    runid: log.redactor.mask(log.runId),
  };
  const names = new FileNames(job, facts, new Date());
  for (const secret of storageSecrets()) log.redactor.add(secret);
  const settings = { flags: job, stallMs: endpoint.stallMs, lockMs: endpoint.lockMs };
  const storage = await scope.own(storageFor(names.root).openWriter(names.root, settings, scope.run));
  log.target = storage.locate(names.template);
  await refuseOwnSource(storage, names, source.paths);
  return { storage, names };
}

/** Pairs each source column with the column that the file format has for its type. */
function pairWithFormat(
  { job, source: { plan } }: Export,
  format: FileFormat,
  { name: engine }: FileSettings,
): ColumnPair[] {
  const allowed = allowedKinds(
    plan.selection.columns.map(({ name }) => [name, name]),
    readSpecOf(job).losses,
  );
  return plan.selection.columns.map((from, i) => {
    const type = format.design(from.holds ?? from.type, allowed[i]);
    const to = { name: from.name, type, nullable: true, engine, native: `${engine} ${type.kind}`, codec: '' };
    return { from, to, allowed: allowed[i] };
  });
}

/** Names the file of each chunk, and decides what becomes of the files of earlier runs. */
async function planOutput(
  { job, source, storage, names }: Export,
  chunks: Chunk[],
): Promise<{ files: PlannedFile[]; coverage: Coverage; outlook: Settlement }> {
  const { connection, plan } = source;
  const files = names.ofChunks(chunks).map((name, i) => ({ name, hasValue: chunks[i].value !== undefined }));
  const coverage = coverageOf(job, connection.endpoint, plan);
  if (coverage.split && speaksSql(connection) && plan.kind === 'sql')
    coverage.contents = await checkContents(
      { job, source: connection.session, dialect: plan.dialect, plan, storage, names },
      coverage,
      chunks,
    );
  // Publishing decides this again. It is decided here too, so that a refusal comes before any row is read.
  return { files, coverage, outlook: await settleEarlier(storage, names, coverage, files) };
}

function reportDryRun(log: Log, storage: StorageWriter, { written, stale, kept }: Settlement): void {
  for (const name of written) log.info(`Would write : ${storage.locate(name)}`);
  for (const name of stale) log.info(`Would remove : ${storage.locate(name)}`);
  for (const name of kept) log.info(`Would keep : ${storage.locate(name)}`);
  log.summary('Completed Dry Run : nothing was written');
}

async function perform(job: ExportJob, given: Endpoint, scope: Scope, log: Log): Promise<Summary | undefined> {
  const settings = fileSettingsOf(job);
  const format = await loadFormat(settings);
  const source = await openExportSource(job, given, scope, log);
  const { connection, plan } = source;
  const { storage, names } = await openDestination(job, source, scope, log);
  const run = { job, source, storage, names };
  reportConnection(log, connection.endpoint, connection.session);
  log.info(`Source Table : ${plan.label}`);
  const pairs = pairWithFormat(run, format, settings);
  if (!job.dryRun && !job.check) await storage.lock?.(names.key);

  const split = await source.openReaders();
  const merges = mergesParts(job) || split.chunks.length === 0;
  const { files, coverage, outlook } = await planOutput(run, merges ? [WHOLE] : split.chunks);
  if (job.dryRun) return void reportDryRun(log, storage, outlook);
  const targetLabel = storage.locate(names.template);
  const feed = await startFeed({ scope, log }, plan, split, {
    checkOnly: job.check,
    batchSize: job.batchSize,
    targetLabel,
    pairs,
    sink: { file: settings },
  });
  if (job.check) return void (await checkValues(feed, log));

  const started = performance.now();
  const columns = pairs.map(({ to }) => to);
  const bytesOf: FileWriting['bytesOf'] = (payloads) => format.file(settings, columns, payloads);
  const outputs = await writeFiles(feed, { storage, bytesOf, files, merges }, scope.run);
  await split.readers.verify?.();
  const findings = await findingsOf(feed.lanes);
  scope.run.signal.throwIfAborted();
  const written = await publishFiles(storage, names, coverage, outputs, log);
  return {
    status: 'loaded',
    rows: feed.rows,
    columns: pairs.length,
    snapshot: split.readers.snapshot,
    allowed: allowedIn(findings),
    files: written.map((name) => storage.locate(name)).sort(),
    transferMs: performance.now() - started,
  };
}

/** Writes a table or a query to files. A dry run or a check gives no summary. */
export function exportRows(
  job: ExportJob,
  source: Endpoint,
  log: Log,
  stop: AbortSignal,
): Promise<Summary | undefined> {
  return inScope(stop, (scope) => perform(job, source, scope, log));
}
