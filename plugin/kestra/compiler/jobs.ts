import { SECRET_PREFIX } from '../../../runner/job/index.js';
import { guardAgainstLostFiles } from '../../flow/carried-files.js';
import type { Data } from '../../flow/checker.js';
import { asVariables, keyedSettings, propertiesOf } from '../../flow/job-settings.js';
import type { Flow, JobTask } from '../../flow/model.js';
import { DOCKER_RUN, DOCKER_RUNNER } from '../../flow/shapes.js';
import { environment, flaggedContainer, flaggedRunner, KESTRA_LOG } from './containers.js';
import { defaultsFor } from './defaults.js';
import { OUTPUT_FOLDER, withFilesPlaced } from './job-files.js';
import { secretsIn } from './secrets.js';
import { isStep, sharedKey } from './shards.js';
import type { Site } from './site.js';
import { eachText, plainly } from './templates.js';

export const NATIVE = 'io.rowferry';

/**
 * Kestra stores outputs unmasked, and the runner knows only its passwords to be secret. These variables tell it of the
 * other secrets.
 */
function secretsToMask(task: JobTask, flow: Flow): Data {
  const known = propertiesOf(task.job).flatMap(([name, { secret }]) => (secret ? name : []));
  const others = Object.entries(task.properties).filter(([name]) => !known.includes(name));
  const calls = secretsIn(Object.fromEntries(others), flow);
  return Object.fromEntries(calls.map((call, i) => [`${SECRET_PREFIX}${i + 1}`, `{{ ${call} }}`]));
}

/** The settings that tie a task's attempts together, and the steps of a sharded one. They are Pebble already. */
function ties(task: JobTask, site: Site): Data {
  if (!isStep(task)) return keyedSettings(task, '{{ execution.id }}/{{ taskrun.id }}');
  const { shard } = task.step;
  return { ...keyedSettings(task, sharedKey(task, site)), ...(shard !== undefined && { shard: String(shard) }) };
}

/** The job as a task of Kestra's stock Docker plugin. */
export function stockJob(task: JobTask, site: Site): Data {
  const { flow } = site.compilation;
  const { settings, inputFiles, writesFiles } = withFilesPlaced(task, site.compilation);
  const defaults = defaultsFor(DOCKER_RUN, flow);
  const variables = { ...asVariables(settings), ...secretsToMask(task, flow), ...guardAgainstLostFiles(task, 'all') };
  return {
    type: DOCKER_RUN,
    // The other defaults of that type are meant for the flow's own containers.
    ...{ host: defaults.host, config: defaults.config, credentials: defaults.credentials },
    ...flaggedContainer(site),
    commands: [isStep(task) ? task.step.command : task.job.command],
    env: { ...KESTRA_LOG, ...environment(variables, site), ...asVariables(ties(task, site)) },
    inputFiles,
    // Kestra's working directory belongs to root, so a task that writes files there runs as root.
    ...(writesFiles && { outputFiles: [`${OUTPUT_FOLDER}/**`], user: '0' }),
  };
}

/** The job as a task of rowferry's own plugin, which masks secrets and keeps written files by itself. */
export function nativeJob(task: JobTask, site: Site): Data {
  const { flow } = site.compilation;
  const { settings, inputFiles } = withFilesPlaced(task, site.compilation);
  const type = `${NATIVE}.${task.job.name}`;
  const defaults = defaultsFor(type, flow);
  const { containerImage, taskRunner } = flaggedRunner(site);
  const chosen = defaults.taskRunner as Data | undefined;
  const isDocker = (chosen?.type ?? DOCKER_RUNNER) === DOCKER_RUNNER;
  // The plugin takes the runner's level from Kestra's own `logLevel`.
  delete settings.logLevel;
  return {
    type,
    containerImage,
    ...defaults,
    taskRunner: isDocker ? { ...chosen, ...taskRunner } : chosen,
    ...eachText(settings, site, plainly),
    ...(isStep(task) && { step: task.step.command }),
    ...ties(task, site),
    ...(inputFiles && { inputFiles: { ...(defaults.inputFiles as Data), ...inputFiles } }),
  };
}

/** Whether a plugin default of this type is for the tasks that jobs become. */
export const isForJobs = (type: string): boolean => type.startsWith(NATIVE) || DOCKER_RUN.startsWith(type);
