import type { Endpoint } from '../connection/index.js';
import { Failure } from '../errors.js';
import { type ExportJob, fileSettingsOf } from '../job/index.js';
import type { Log } from '../log/index.js';
import {
  type ChunkedSource,
  openRowSourceReaders,
  pathsOf,
  planRowSource,
  planSource,
  readingEndpoint,
  readSpecOf,
  type SourcePlan,
  splitSource,
} from '../read/index.js';
import { type ConnectedSource, lockFiles, openAnySource, type Scope, speaksSql } from '../runtime/index.js';

/** FastBCP takes the port and the application intent as flags of their own, so they are added to the endpoint. */
function withOwnFlags(endpoint: Endpoint, { sourcePort, applicationIntent }: ExportJob): Endpoint {
  if (sourcePort && endpoint.portGiven && sourcePort !== endpoint.port)
    throw new Failure('USAGE', "--port differs from the port in the source's address. Give one of them.", {
      side: 'source',
    });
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

/** The planned source of an export, whatever its kind. */
export interface ExportSource {
  connection: ConnectedSource;
  plan: SourcePlan;
  /** The files that the source reads. */
  paths: string[];
  openReaders(): Promise<ChunkedSource>;
}

export async function openExportSource(job: ExportJob, given: Endpoint, scope: Scope, log: Log): Promise<ExportSource> {
  const read = readSpecOf(job);
  const endpoint = readingEndpoint(withOwnFlags(given, job), read);
  await lockFiles([{ endpoint, intent: 'read' }], scope, log);
  const connection = await openAnySource(endpoint, scope);
  if (!speaksSql(connection)) {
    const infersTypes = fileSettingsOf(job).name !== 'csv' || asksToRespell(job);
    const plan = await planRowSource(connection.session, read, { infersTypes }, log);
    const openReaders = (): Promise<ChunkedSource> => openRowSourceReaders(connection, plan, scope, log);
    return { connection, plan, paths: pathsOf(plan), openReaders };
  }
  const { session: source, dialect } = connection;
  const plan = await planSource(source, dialect, read);
  const needs = { automatic: job.method === 'Auto', decodes: true, amongOthers: false };
  return {
    connection,
    plan,
    paths: (job.query && (await source.filesMatchedBy?.(job.query))) || [],
    openReaders: () => splitSource({ source, endpoint, dialect, scope, log }, plan, needs),
  };
}
