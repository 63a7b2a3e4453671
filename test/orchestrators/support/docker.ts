import Docker from 'dockerode';
import { inject } from 'vitest';
import { run } from './daemon.js';

export const DOCKER_HOST = inject('dockerHost');

/** The private daemon's client. Without that daemon, its path leads nowhere. */
export const docker = new Docker({ host: undefined, socketPath: DOCKER_HOST.replace('unix://', '') || '/nonexistent' });

export const dockerCommand = (...args: string[]) => run('docker', ['--host', DOCKER_HOST, ...args]);

/** Test files share the daemon, so a test knows its own containers by a text in their settings. */
export async function containersWith(text: string): Promise<Docker.ContainerInspectInfo[]> {
  const listed = await docker.listContainers({ all: true });
  const details = await Promise.all(
    listed.map(({ Id }) =>
      docker
        .getContainer(Id)
        .inspect()
        .catch(() => []),
    ),
  );
  return details.flat().filter(({ Config }) => JSON.stringify(Config).includes(text));
}
