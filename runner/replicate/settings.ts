import { isDeepStrictEqual } from 'node:util';
import { Failure } from '../errors.js';
import { fieldsOf, type ReplicateJob, replicateSchema, shownFlag } from '../job/index.js';
import { KEPT_SETTINGS, type PipelineDefinition } from './pipeline.js';

/* The settings that a run inherits from earlier runs, and those that it stores for later ones. */

type Settings = PipelineDefinition['settings'];
type Overrides = Settings['columnType'];

const isGiven = (value: unknown): boolean => (Array.isArray(value) ? value.length > 0 : !!value);

const allLosses = (kept: Settings['allow'], given: Settings['allow']): Settings['allow'] => [
  ...kept,
  ...given.filter((loss) => !kept.some(({ kind, column }) => kind === loss.kind && column === loss.column)),
];

function allOverrides(kept: Overrides, given: Overrides): Overrides {
  const earlier = kept.map(({ subject, native }) => ({ subject, native }));
  return [...earlier.filter(({ subject }) => !given.some((entry) => entry.subject === subject)), ...given].map(
    (entry) => (earlier.some((old) => isDeepStrictEqual(old, entry)) ? { ...entry, inherited: true } : entry),
  );
}

/**
 * Fills in the settings that the job leaves out. The pipeline does not pass on `--allow`, so a loss is allowed only in
 * a run that names it. `finish` is the exception: it accepts every loss that an earlier run allowed, so that it
 * compares the values as they were loaded.
 */
export function withSettings(job: ReplicateJob, { settings, tables }: PipelineDefinition): ReplicateJob {
  for (const [name, info] of fieldsOf(replicateSchema)) {
    if (name !== 'targetSchema' && name !== 'nameCase') continue;
    if (!job[name] || job[name] === settings[name] || tables.length === 0) continue;
    throw new Failure(
      'CONFLICTING_SETTINGS',
      `The pipeline was made with another ${shownFlag(name, info)}. Leave it out, or use a new --name.`,
    );
  }
  const omitted = KEPT_SETTINGS.filter((name) => !isGiven(job[name]));
  return {
    ...job,
    ...Object.fromEntries(omitted.map((name) => [name, settings[name]])),
    allow: job.action === 'finish' ? allLosses(settings.allow, job.allow) : job.allow,
    columnType: allOverrides(settings.columnType, job.columnType),
    typeMap: allOverrides(settings.typeMap, job.typeMap),
  };
}

export function settingsOf(job: ReplicateJob, earlier: PipelineDefinition | undefined): Settings {
  const settings = Object.fromEntries(KEPT_SETTINGS.map((name) => [name, job[name]])) as Settings;
  return { ...settings, allow: allLosses(earlier?.settings.allow ?? [], job.allow) };
}
