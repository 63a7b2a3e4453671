import { bytesIn, containerFor } from '../../executors/container-options.js';
import { type Data, isData } from '../../flow/checker.js';
import { isOurImage, withSecretsInEnvironment } from '../../flow/container-secrets.js';
import { isTemplated, mapStrings } from '../../flow/expression.js';
import { asVariables } from '../../flow/job-settings.js';
import type { Container, DockerTask } from '../../flow/model.js';
import { DOCKER_RUNNER } from '../../flow/shapes.js';
import type { Site } from './site.js';
import { eachText, renderedTwice } from './templates.js';

/** Kestra's Docker task renders these, and hands them to its task runner, which renders them again. */
const RENDERED_TWICE = ['containerImage', 'host', 'user', 'networkMode', 'entryPoint', 'extraHosts', 'volumes'];

export const KESTRA_LOG = asVariables({ logFormat: 'kestra' });

/** Kestra reads a size only as a whole number of KB, MB or GB, each 1024 of the last, or of bytes. */
function withKestraSize({ memory, ...container }: Container): Container {
  const size = memory?.memory;
  if (size === undefined || isTemplated(size)) return { ...container, ...(memory && { memory }) };
  const bytes = bytesIn(size);
  return {
    ...container,
    memory: { ...memory, memory: bytes % 2 ** 20 === 0 ? `${bytes / 2 ** 20}MB` : String(bytes) },
  };
}

/** What the command line's flags say of rowferry's containers, as the properties of Kestra's Docker task. */
export const flaggedContainer = ({ compilation }: Site): Container => withKestraSize(containerFor(compilation.options));

/** The same as the properties of a task that has a task runner. */
export function flaggedRunner(site: Site): { containerImage: string; taskRunner: Data } {
  const { containerImage, ...rest } = flaggedContainer(site);
  return { containerImage, taskRunner: { type: DOCKER_RUNNER, ...rest } };
}

/** Every task runner renders `env` for a second time. */
export function environment(variables: Data, site: Site): Data {
  return Object.fromEntries(Object.entries(variables).map(([name, value]) => [name, renderedTwice(value, site)]));
}

export function compileContainer({ properties }: DockerTask, site: Site): Data {
  const isPlain = Array.isArray(properties.commands ?? []) && isData(properties.env ?? {});
  const isOurs = isPlain && isOurImage(properties.containerImage, site.compilation.options.image);
  const container = isOurs ? withSecretsInEnvironment(properties) : properties;
  const all = withKestraSize(isOurs ? { ...container, env: { ...KESTRA_LOG, ...container.env } } : container);
  const compiled = Object.entries(all).map(([name, value]: [string, unknown]) => {
    if (name === 'env' && isData(value)) return [name, environment(value, site)];
    return [
      name,
      RENDERED_TWICE.includes(name) ? mapStrings(value, (text) => renderedTwice(text, site)) : eachText(value, site),
    ];
  });
  return Object.fromEntries(compiled) as Data;
}
