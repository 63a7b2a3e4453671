import { randomBytes } from 'node:crypto';
import { mkdir } from 'node:fs/promises';
import { homedir } from 'node:os';
import { PassThrough } from 'node:stream';
import { finished } from 'node:stream/promises';
import Docker from 'dockerode';
import { Failure, messageOf } from '../../runner/errors.js';
import { asTyped, clientFiles, clientVariables } from '../../runner/job/index.js';
import type { Container } from '../flow/model.js';
import { bytesIn, containerFor, type ContainerOptions, liesWithin } from './container-options.js';
import {
  type ContainerRunner,
  type Executor,
  GRACE_MS,
  type Invocation,
  type LineListener,
  readLines,
} from './executor.js';

const statusOf = (error: unknown): number | undefined => (error as { statusCode?: number }).statusCode;

/** The Docker client takes from DOCKER_HOST each option that it is not given, so unused ones are given as undefined. */
function clientFor(host: string | undefined): Docker {
  if (!host) return new Docker();
  const { protocol, hostname, port, pathname } = new URL(host);
  if (protocol === 'unix:') return new Docker({ host: undefined, socketPath: pathname });
  return new Docker({
    socketPath: undefined,
    host: hostname,
    port: port || 2375,
    protocol: protocol === 'https:' ? 'https' : 'http',
  });
}

async function ensureImage(
  docker: Docker,
  { containerImage: image, pullPolicy }: Container,
  isOurs: boolean,
  stop: AbortSignal,
): Promise<void> {
  const absent = (error: unknown): false => {
    if (statusOf(error) === 404) return false;
    throw error;
  };
  if (pullPolicy !== 'ALWAYS' && (await docker.getImage(image).inspect().catch(absent))) return;
  const advice = isOurs
    ? `Build it with "docker build -t ${image} .", or name another with --image.`
    : 'Check containerImage.';
  if (pullPolicy === 'NEVER')
    throw new Failure('ORCHESTRATOR_ERROR', `The image ${image} is not on this host, and pulling is off. ${advice}`);
  try {
    const progress = await docker.pull(image, { abortSignal: stop });
    await new Promise((resolve, reject) => {
      docker.modem.followProgress(progress, (error, events: { error?: string }[]) => {
        const refusal = error ?? events.find((event) => event.error)?.error;
        return refusal ? reject(new Error(messageOf(refusal))) : resolve(events);
      });
    });
  } catch (error) {
    throw new Failure(
      'ORCHESTRATOR_ERROR',
      `Cannot pull the image ${image}: ${messageOf(error).trim()}. ${advice}`,
      {},
      { cause: error },
    );
  }
}

/** The files of this machine that a container can see. */
interface Shared {
  mounts?: Docker.MountSettings[];
  workingDir?: string;
}

function createOptions(container: Container, { mounts, workingDir }: Shared): Docker.ContainerCreateOptions {
  const { cpu, memory } = container;
  return {
    name: `rowferry-${randomBytes(6).toString('hex')}`,
    Image: container.containerImage,
    Cmd: container.commands,
    Entrypoint: container.entryPoint,
    Env: Object.entries(container.env ?? {}).map(([name, value]) => `${name}=${asTyped(value)}`),
    User: container.user,
    WorkingDir: workingDir,
    Labels: { 'io.rowferry.task': 'true' },
    HostConfig: {
      // A process with id 1 ignores SIGTERM until it has a handler, so Docker's init runs in that place.
      Init: true,
      NetworkMode: container.networkMode,
      ExtraHosts: container.extraHosts,
      Binds: container.volumes,
      Mounts: mounts,
      NanoCpus: cpu?.cpus && Math.round(cpu.cpus * 1e9),
      Memory: memory?.memory === undefined ? undefined : bytesIn(memory.memory),
    },
  };
}

function makeFolder(path: string): Promise<unknown> {
  return mkdir(path, { recursive: true }).catch((error: unknown) => {
    throw new Failure(
      'FILE_ACCESS',
      `Cannot make the folder ${path}: ${messageOf(error)}. Check the path and its rights.`,
      {},
      { cause: error },
    );
  });
}

async function follow(
  docker: Docker,
  container: Docker.Container,
  onLine: LineListener,
  stop: AbortSignal,
): Promise<number> {
  const output = await container.attach({ stream: true, stdout: true, stderr: true });
  const [stdout, stderr] = [new PassThrough(), new PassThrough()];
  docker.modem.demuxStream(output, stdout, stderr);
  const ended = finished(output, { writable: false }).finally(() => [stdout, stderr].map((stream) => stream.end()));
  const lines = Promise.allSettled([ended, readLines(stdout, stderr, onLine)]);
  const end = (): void => void container.stop({ t: GRACE_MS / 1000 }).catch(() => {});
  try {
    stop.throwIfAborted();
    await container.start();
    if (stop.aborted) end();
    stop.addEventListener('abort', end);
    const { StatusCode: code } = (await container.wait()) as { StatusCode: number };
    await lines;
    if (code !== 0 && (await container.inspect()).State.OOMKilled)
      throw new Failure('TASK_FAILED', 'The container ran out of memory. Raise its limit.');
    return code;
  } finally {
    stop.removeEventListener('abort', end);
    (output as PassThrough).destroy();
  }
}

/** Adds the variables and files of the databases' own clients. A daemon on another machine cannot mount the files. */
function withClientSettings({ env, files, ...invocation }: Invocation): Invocation {
  const isRemote = /^(tcp|ssh|https?):\/\/(?!(localhost|127\.0\.0\.1)\b)/.test(process.env.DOCKER_HOST ?? '');
  const theirs = (isRemote ? [] : clientFiles()).map((path) => ({ path, direction: 'input' as const }));
  const home = theirs.length > 0 && { HOME: homedir() };
  return { ...invocation, env: { ...home, ...clientVariables(), ...env }, files: [...theirs, ...files] };
}

export class DockerExecutor implements Executor, ContainerRunner {
  constructor(private readonly options: ContainerOptions) {}

  /** Files are mounted at their own paths, and used with the rights of whoever runs the flow. */
  async run(invocation: Invocation, onLine: LineListener, stop: AbortSignal): Promise<number> {
    const { args, env, folder, files } = withClientSettings(invocation);
    const written = files.filter(({ direction }) => direction === 'output').map(({ path }) => path);
    const mounts = new Map<string, Docker.MountSettings>();
    for (const { path, direction } of files) {
      if (direction === 'output') await makeFolder(path);
      else if (liesWithin(path, written)) continue;
      mounts.set(path, { Type: 'bind', Source: path, Target: path, ReadOnly: direction === 'input' });
    }
    const shared = files.length > 0 ? { mounts: [...mounts.values()], workingDir: folder } : {};
    const user = files.length > 0 && process.getuid ? `${process.getuid()}:${process.getgid!()}` : undefined;
    return this.#run({ ...containerFor(this.options), commands: args, env, user }, shared, onLine, stop);
  }

  runContainer(container: Container, onLine: LineListener, stop: AbortSignal): Promise<number> {
    return this.#run({ ...containerFor(this.options), ...container }, {}, onLine, stop);
  }

  async #run(settings: Container, shared: Shared, onLine: LineListener, stop: AbortSignal): Promise<number> {
    let container: Docker.Container | undefined;
    try {
      const docker = clientFor(settings.host);
      await ensureImage(docker, settings, settings.containerImage === this.options.image, stop);
      container = await docker.createContainer(createOptions(settings, shared));
      return await follow(docker, container, onLine, stop);
    } catch (error) {
      if (error instanceof Failure) throw error;
      const advice = statusOf(error) ? '' : " Check that it is running, and DOCKER_HOST or the task's host.";
      throw new Failure(
        'ORCHESTRATOR_ERROR',
        `Docker reports: ${messageOf(error).trim()}.${advice}`,
        {},
        { cause: error },
      );
    } finally {
      await container
        ?.remove({ force: true, v: true })
        .catch((error: unknown) => onLine(`Cannot remove the container: ${messageOf(error)}`, 'stderr'));
    }
  }
}
