import { pipeline, Readable } from 'node:stream';
import { createGzip } from 'node:zlib';
import type { Payload } from '../codec/payload.js';
import type { Endpoint } from '../connection/endpoint.js';
import { WHOLE } from '../engines/api/chunk.js';
import { Failure } from '../errors.js';
import { loadFormat } from '../formats/index.js';
import { type ExportJob, fileSettingsOf, isS3, mergesParts } from '../job/export.js';
import type { Log } from '../log/log.js';
import type { Summary } from '../log/summary.js';
import { checkValues } from '../read/check.js';
import { type ChunkFeed, startFeed } from '../read/chunk-feed.js';
import { allowedKinds } from '../read/column-pairs.js';
import { planFiles } from '../read/file-plan.js';
import { findingsOf, type Lane } from '../read/lane.js';
import { splitSource } from '../read/readers.js';
import { planSource, readingEndpoint } from '../read/source-plan.js';
import { allowedIn } from '../read/verdicts.js';
import { openReadable, reportConnection } from '../runtime/connected.js';
import { lockFiles } from '../runtime/lock-files.js';
import { inScope, type Scope } from '../runtime/scope.js';
import { checkContents } from './contents.js';
import { coverageOf } from './coverage.js';
import { settleEarlier } from './earlier-parts.js';
import { LocalStore } from './local-store.js';
import { FileNames } from './names.js';
import { type Output, publishFiles } from './publish.js';
import type { Store } from './store.js';

async function openStore(
  root: string,
  job: ExportJob,
  { stallMs, lockMs }: Endpoint,
  run: AbortController,
): Promise<Store> {
  if (!isS3(root)) return new LocalStore(root, lockMs, run);
  const { S3Store } = await import('./s3-store.js');
  return new S3Store(root, { endpoint: job.s3Endpoint, profile: job.cloudProfile, stallMs }, run);
}

async function* gzipped(pieces: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
  async function* copies(): AsyncIterable<Buffer> {
    for await (const bytes of pieces) yield Buffer.from(bytes);
  }
  // An error reaches whoever reads the result.
  yield* pipeline(Readable.from(copies(), { objectMode: false }), createGzip({ chunkSize: 256 * 1024 }), () => {});
}

/** Each lane writes a file for each chunk that it reads. */
async function writeParts(
  feed: ChunkFeed,
  run: AbortController,
  write: (number: number, payloads: AsyncIterable<Payload>) => Promise<Output>,
): Promise<Output[]> {
  const outputs: Output[] = [];
  const writeAll = async (lane: Lane): Promise<void> => {
    for (const [chunk, number] of feed.take()) {
      const output = await write(number, feed.read(lane, chunk, number));
      // A key that may be NULL has a chunk for it, whether or not any is.
      if (feed.rowsOf(chunk) > 0 || chunk.value !== null) outputs[number] = output;
    }
  };
  // No lane may still be making a file when the unpublished ones are dropped.
  await Promise.all(feed.lanes.map((lane) => writeAll(lane).catch((error: unknown) => run.abort(error))));
  run.signal.throwIfAborted();
  return outputs.filter(Boolean);
}

/** FastBCP gives these apart from the address. */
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

async function refuseOwnSource(store: Store, names: FileNames, paths: string[] = []): Promise<void> {
  for (const path of paths) {
    if (!(await store.namesOf(path)).some((name) => names.couldBeOurs(name))) continue;
    throw new Failure(
      'SAME_SOURCE_AND_TARGET',
      `The source file ${path} is this export's output, or is named like one of its parts. Write elsewhere, or narrow the source's pattern.`,
    );
  }
}

async function perform(job: ExportJob, given: Endpoint, scope: Scope, log: Log): Promise<Summary | undefined> {
  const settings = fileSettingsOf(job);
  const endpoint = readingEndpoint(withOwnFlags(given, job), job);
  const format = await loadFormat(settings);
  await lockFiles([{ endpoint, intent: 'read' }], scope, log);
  const { session: source, dialect } = await openReadable(endpoint, scope);
  const named = await planSource(source, dialect, job);
  const findTypes = settings.name !== 'csv' || asksToRespell(job);
  const plan = named.files ? await planFiles({ source, dialect, log }, named, job, { findTypes }) : named;
  const facts = {
    sourcedatabase: source.database,
    sourceschema: plan.table?.schema ?? job.sourceSchema ?? '',
    sourcetable: plan.table?.name ?? job.sourceTable ?? plan.files?.name ?? 'query',
  };
  const names = new FileNames(
    job,
    { ...facts, user: endpoint.user ?? '', runid: log.redactor.mask(log.runId) },
    new Date(),
  );
  for (const secret of [process.env.AWS_SECRET_ACCESS_KEY, process.env.AWS_SESSION_TOKEN]) log.redactor.add(secret);
  const store = await scope.own(openStore(names.root, job, endpoint, scope.run));
  const label = (log.target = store.locate(names.template));
  await refuseOwnSource(store, names, job.query ? await source.filesMatchedBy?.(job.query) : plan.files?.paths);
  reportConnection(log, endpoint, source);
  log.info(`Source Table : ${plan.label}`);

  const allowed = allowedKinds(
    plan.selection.columns.map(({ name }) => [name, name]),
    job,
  );
  const pairs = plan.selection.columns.map((from, i) => {
    const type = format.design(from.holds ?? from.type, allowed[i]);
    const to = {
      name: from.name,
      type,
      nullable: true,
      engine: settings.name,
      native: `${settings.name} ${type.kind}`,
      codec: '',
    };
    return { from, to, allowed: allowed[i] };
  });
  if (!job.dryRun && !job.check) await store.claim(names.key);

  const reader = { source, endpoint, dialect, scope, log };
  const split = await splitSource(reader, plan, { automatic: job.method === 'Auto', decodes: true, inCompany: false });
  const merges = mergesParts(job) || split.chunks.length === 0;
  const chunks = merges ? [WHOLE] : split.chunks;
  const planned = names.ofChunks(chunks).map((name, i) => ({ name, hasValue: chunks[i].value !== undefined }));
  const coverage = coverageOf(job, endpoint, dialect, plan);
  if (coverage.split)
    coverage.contents = await checkContents({ job, source, dialect, plan, store, names }, coverage, chunks);
  // This is asked again before publishing, but a refusal should not wait until every row has been read.
  const outlook = await settleEarlier(store, names, coverage, planned);
  if (job.dryRun) {
    for (const name of outlook.written) log.info(`Would write : ${store.locate(name)}`);
    for (const name of outlook.stale) log.info(`Would remove : ${store.locate(name)}`);
    for (const name of outlook.kept) log.info(`Would keep : ${store.locate(name)}`);
    log.summary('Completed Dry Run : nothing was written');
    return undefined;
  }
  const feed = await startFeed(reader, job, plan, split, { targetLabel: label, pairs, sink: { file: settings } });
  if (job.check) return checkValues(feed, log).then(() => undefined);

  const started = performance.now();
  const write = async (number: number, payloads: AsyncIterable<Payload>): Promise<Output> => {
    const { name } = planned[number];
    const file = store.create(name);
    const pieces = format.file(
      settings,
      pairs.map(({ to }) => to),
      payloads,
    );
    await file.fill(/\.gz$/i.test(name) ? gzipped(pieces) : pieces);
    return { ...planned[number], file };
  };
  const outputs = merges ? [await write(0, feed.merged())] : await writeParts(feed, scope.run, write);
  await split.readers.verify?.();
  const findings = await findingsOf(feed.lanes);
  scope.run.signal.throwIfAborted();
  const written = await publishFiles(store, names, coverage, outputs, log);
  return {
    status: 'loaded',
    rows: feed.rows,
    columns: pairs.length,
    snapshot: split.readers.snapshot,
    allowed: allowedIn(findings),
    files: written.map((name) => store.locate(name)).sort(),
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
