import { resolveEndpoint } from '../engines/index.js';
import { type JobSchema, readTextFile, type RunSettings, secretsInText } from '../job/index.js';
import type { Log } from '../log/index.js';
import type { Endpoints } from '../runtime/index.js';

/** A job whose flags are valid. */
export interface Invocation {
  settings: RunSettings;
  run(log: Log, stop: AbortSignal): Promise<void>;
}

export interface CliCommand {
  name: string;
  about: string;
  schema: JobSchema;
  afterHelp: string;
  /** The last line of a run that failed. */
  failure: string;
  /** The words that may follow the command's name in place of `--action`. */
  actions?: readonly string[];
  parse(flags: Record<string, unknown>): Invocation;
}

export async function resolveEndpoints(job: RunSettings, { redactor }: Log): Promise<Endpoints> {
  return {
    source: await resolveEndpoint(job, 'source', redactor),
    target: await resolveEndpoint(job, 'target', redactor),
  };
}

/** Reads the SQL of `--fileinput`. An error may quote that SQL, so whatever looks like a secret in it is masked. */
export async function readSql(path: string, { redactor }: Log): Promise<string> {
  const sql = await readTextFile(path, '--fileinput');
  for (const secret of secretsInText(sql)) redactor.add(secret);
  return sql;
}

export async function withSqlRead<Job extends { fileInput?: string; query?: string }>(
  job: Job,
  log: Log,
): Promise<Job> {
  return job.fileInput === undefined ? job : { ...job, query: await readSql(job.fileInput, log) };
}
