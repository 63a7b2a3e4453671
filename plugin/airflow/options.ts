import { bytesIn, containerFor, type ContainerOptions } from '../executors/container-options.js';
import type { Data } from '../flow/checker.js';
import { Unsupported } from '../flow/expression.js';
import type { Container } from '../flow/model.js';
import { type Code, inline } from './python.js';

/** Where rowferry's jobs run. `bash` is another name of `process`. */
export const OPERATORS = ['docker', 'process', 'kubernetes', 'bash'] as const;

export interface AirflowOptions extends ContainerOptions {
  operator: (typeof OPERATORS)[number];
  dockerConnId?: string;
  kubernetesConnId?: string;
  pool?: string;
  queue?: string;
  owner?: string;
  /** Each names a Python function as `MODULE.NAME`. */
  onFailure?: string;
  onSuccess?: string;
}

export const runsAsProcess = ({ operator }: AirflowOptions): boolean => operator === 'process' || operator === 'bash';

/** The arguments of the provider's `Docker`. They may hold templates. */
export function dockerArgs(options: AirflowOptions, own: Partial<Container> = {}): Data {
  const container = { ...containerFor(options), ...own };
  return {
    image: container.containerImage,
    docker_conn_id: options.dockerConnId,
    docker_url: container.host,
    pull: container.pullPolicy,
    network: container.networkMode,
    cpus: container.cpu?.cpus,
    memory: container.memory?.memory && bytesIn(container.memory.memory),
    user: container.user,
    volumes: container.volumes,
    extra_hosts: container.extraHosts,
    entrypoint: container.entryPoint,
  };
}

export function runnerCode(options: AirflowOptions): Code {
  if (runsAsProcess(options)) return inline('runners.Process', {});
  if (options.operator === 'docker') return inline('runners.Docker', dockerArgs(options));
  const { image, pull, network, cpus, memory } = dockerArgs(options);
  if (network !== undefined && network !== 'host') throw new Unsupported('a pod with a --network other than host');
  const pod = network && { spec: { hostNetwork: true } };
  return inline('runners.Kubernetes', { image, kubernetes_conn_id: options.kubernetesConnId, pull, cpus, memory, pod });
}
