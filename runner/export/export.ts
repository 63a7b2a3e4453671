import type { Endpoint } from '../connection/endpoint.js';
import { type Chunk, WHOLE } from '../engines/api/chunk.js';
import { Failure } from '../errors.js';
import type { FileFormat } from '../formats/format.js';
import { loadFormat } from '../formats/registry.js';
import { type ExportJob, type FileSettings, fileSettingsOf, mergesParts } from '../job/export.js';
import type { Log } from '../log/log.js';
import type { Summary } from '../log/summary.js';
import { checkValues } from '../read/check.js';
import { startFeed } from '../read/chunk-feed.js';
import { allowedKinds, type ColumnPair } from '../read/column-pairs.js';
import { planFiles } from '../read/file-plan.js';
import { findingsOf } from '../read/lane.js';
import { type ReaderContext, splitSource } from '../read/readers.js';
import { planSource, type SourcePlan } from '../read/source-plan.js';
import { readingEndpoint, readSpecOf } from '../read/spec.js';
import { allowedIn } from '../read/verdicts.js';
import { openReadable, reportConnection } from '../runtime/connected.js';
import { lockFiles } from '../runtime/lock-files.js';
import { inScope, type Scope } from '../runtime/scope.js';
import { storageFor, storageSecrets } from '../storage/registry.js';
import { inSourceFile } from '../storage/subjects.js';
import type { StorageWriter } from '../storage/writer.js';
import { checkContents } from './contents.js';
import { type Coverage, coverageOf } from './coverage.js';
import { type PlannedFile, settleEarlier, type Settlement } from './earlier-parts.js';
import { FileNames } from './names.js';
import { publishFiles } from './publish.js';
import { type FileWriting, writeFiles } from './write-files.js';

/** FastBCP takes the port and the application intent as flags of their own, so they are added to the endpoint. */
function withOwnFlags(endpoint: Endpoint, { sourcePort, applicationIntent }: ExportJob): Endpoint {
  if (sourcePort && endpoint.portGiven && sourcePort !== endpoint.port)
    throw new Failure('USAGE', "--port differs from the port in the source's address. Give one of them.");
  return {
    ...endpoint,
    ...(sourcePort && { port: sourcePort, portGiven: true }),
    extras: { ...(applicationIntent && { applicationintent: applicationIntent }), ...endpoint.extras },
  };
}

/** Text goes into CSV as it is, unless a flag says how values are spelled on either side. */
function asksToRespell(job: ExportJob): boolean {
  const { sourceDecimalSeparator, dateOrder, firstYear, decimalSeparator, boolFormat } = job;
  return (
    Boolean(sourceDecimalSeparator ?? dateOrder ?? firstYear) || decimalSeparator !== '.' || boolFormat !== 'true/false'
  );
}

async function refuseOwnSource(storage: StorageWriter, names: FileNames, paths: string[] = []): Promise<void> {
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
  reader: ReaderContext;
  plan: SourcePlan;
  storage: StorageWriter;
  names: FileNames;
}

async function planReading(
  job: ExportJob,
  given: Endpoint,
  scope: Scope,
  log: Log,
): Promise<Pick<Export, 'reader' | 'plan'>> {
  const read = readSpecOf(job);
  const endpoint = readingEndpoint(withOwnFlags(given, job), read);
  await lockFiles([{ endpoint, intent: 'read' }], scope, log);
  const { session: source, dialect } = await openReadable(endpoint, scope);
  const named = await planSource(source, dialect, read);
  const findTypes = fileSettingsOf(job).name !== 'csv' || asksToRespell(job);
  const plan = named.files ? await planFiles({ source, dialect, log }, named, read, { findTypes }) : named;
  return { reader: { source, endpoint, dialect, scope, log }, plan };
}

async function openDestination(
  job: ExportJob,
  { source, endpoint, scope, log }: ReaderContext,
  plan: SourcePlan,
): Promise<Pick<Export, 'storage' | 'names'>> {
  const facts = {
    sourcedatabase: source.database,
    sourceschema: plan.table?.schema ?? job.sourceSchema ?? '',
    sourcetable: plan.table?.name ?? job.sourceTable ?? plan.files?.name ?? 'query',
    user: endpoint.user ?? '',
    runid: log.redactor.mask(log.runId),
  };
  const names = new FileNames(job, facts, new Date());
  for (const secret of storageSecrets()) log.redactor.add(secret);
  const settings = { flags: job, stallMs: endpoint.stallMs, lockMs: endpoint.lockMs };
  const storage = await scope.own(storageFor(names.root).openWriter(names.root, settings, scope.run));
  log.target = storage.locate(names.template);
  await refuseOwnSource(storage, names, job.query ? await source.filesMatchedBy?.(job.query) : plan.files?.paths);
  return { storage, names };
}

/** Pairs each source column with the column that the file format has for its type. */
function pairWithFormat({ job, plan }: Export, format: FileFormat, { name: engine }: FileSettings): ColumnPair[] {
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
  { job, reader, plan, storage, names }: Export,
  chunks: Chunk[],
): Promise<{ files: PlannedFile[]; coverage: Coverage; outlook: Settlement }> {
  const { source, endpoint, dialect } = reader;
  const files = names.ofChunks(chunks).map((name, i) => ({ name, hasValue: chunks[i].value !== undefined }));
  const coverage = coverageOf(job, endpoint, dialect, plan);
  if (coverage.split)
    coverage.contents = await checkContents({ job, source, dialect, plan, storage, names }, coverage, chunks);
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
  const { reader, plan } = await planReading(job, given, scope, log);
  const { storage, names } = await openDestination(job, reader, plan);
  const run = { job, reader, plan, storage, names };
  reportConnection(log, reader.endpoint, reader.source);
  log.info(`Source Table : ${plan.label}`);
  const pairs = pairWithFormat(run, format, settings);
  if (!job.dryRun && !job.check) await storage.lock?.(names.key);

  const split = await splitSource(reader, plan, { automatic: job.method === 'Auto', decodes: true, inCompany: false });
  const merges = mergesParts(job) || split.chunks.length === 0;
  const { files, coverage, outlook } = await planOutput(run, merges ? [WHOLE] : split.chunks);
  if (job.dryRun) return void reportDryRun(log, storage, outlook);
  const targetLabel = storage.locate(names.template);
  const feed = await startFeed(reader, plan, split, {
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
