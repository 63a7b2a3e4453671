import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { docker } from '../docker.js';
import type { Fields } from '../flows.js';
import { type Cluster, NAMESPACE } from './cluster.js';

interface SecretKey {
  name: string;
  key: string;
}

export interface Pod {
  metadata: { name: string; uid: string; deletionTimestamp?: string };
  spec: {
    containers: {
      name: string;
      image: string;
      args: string[];
      env: { name: string; valueFrom: { secretKeyRef: SecretKey } }[];
      volumeMounts?: { mountPath: string; subPath: string }[];
    }[];
  };
}

export interface Secret {
  metadata: { ownerReferences: { uid: string }[] };
  data: Record<string, string>;
}

const HERE = `/api/v1/namespaces/${NAMESPACE}`;

/**
 * Stands in for a scheduler and a kubelet: it runs each pod's container in Docker, with the variables and files of its
 * Secret. It ends each log stream at once, so a client that follows one has to open it again and again.
 */
export async function startNodeStandIn(cluster: Cluster) {
  const { certificates } = cluster;
  const seen: { pod: Pod; secret: Secret }[] = [];
  const logs = new Map<string, string>();
  const tls = { key: certificates.text('server.key'), cert: certificates.text('server.crt') };
  const server = createServer(tls, ({ url }, response) => response.end(logs.get(url!.split('/')[3])));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const status = {
    addresses: [{ type: 'InternalIP', address: '127.0.0.1' }],
    daemonEndpoints: { kubeletEndpoint: { Port: (server.address() as AddressInfo).port } },
  };
  await cluster.call('POST', '/api/v1/nodes', { metadata: { name: 'node' }, status });

  async function runPod(pod: Pod): Promise<void> {
    const { name } = pod.metadata;
    const [{ image, args, env, volumeMounts = [], name: own }] = pod.spec.containers;
    const path = `${HERE}/pods/${name}`;
    const report = (state: Fields) =>
      cluster.call('PATCH', `${path}/status`, { status: { containerStatuses: [{ name: own, image, state }] } });
    const isDeleted = async () => (await cluster.call<Pod>('GET', path)).metadata.deletionTimestamp;
    const remove = () => cluster.call<void>('DELETE', `${path}?gracePeriodSeconds=0`);
    const untilDeleted = async () => {
      while (!(await isDeleted())) await sleep(300);
    };
    // A task that times out at once deletes its pod before any node has it.
    const binding = { metadata: { name }, target: { name: 'node' } };
    if (!(await cluster.call('POST', `${path}/binding`, binding).catch(() => false))) return;
    let secret: Secret | undefined;
    while (!(secret = await cluster.call<Secret>('GET', `${HERE}/secrets/${name}`).catch(() => undefined))) {
      if (await isDeleted()) return remove();
    }
    seen.push({ pod, secret });
    const read = (key: string) => Buffer.from(secret.data[key], 'base64').toString();
    const Binds = volumeMounts.map(({ mountPath, subPath }) => {
      writeFileSync(certificates.path(name + subPath), read(subPath));
      return `${certificates.path(name + subPath)}:${mountPath}:ro`;
    });
    const Env = env.map((variable) => `${variable.name}=${read(variable.valueFrom.secretKeyRef.key)}`);
    const HostConfig = { NetworkMode: 'host', Binds };
    const container = await docker.createContainer({ Image: image, Cmd: args, Env, Tty: true, HostConfig });
    const output = createInterface(await container.attach({ stream: true, stdout: true }));
    output.on('line', (line) => logs.set(name, `${logs.get(name) ?? ''}${new Date().toISOString()} ${line}\n`));
    const printed = once(output, 'close');
    await container.start();
    await report({ running: {} });
    const deleted = untilDeleted().then(() => container.stop().catch(() => {}));
    const [{ StatusCode: exitCode }] = await Promise.all([container.wait(), printed]);
    await report({ terminated: { exitCode } });
    await deleted;
    await container.remove();
    await remove();
  }

  const running = new Map<string, Promise<void>>();
  let isOn = true;
  const watching = (async () => {
    for (; isOn; await sleep(300)) {
      const { items } = await cluster.call<{ items: Pod[] }>('GET', `${HERE}/pods`);
      for (const pod of items) if (!running.has(pod.metadata.name)) running.set(pod.metadata.name, runPod(pod));
    }
  })();
  return {
    seen,
    /** Waits for each pod to be deleted. */
    async stop(): Promise<void> {
      isOn = false;
      await Promise.all([watching, ...running.values()]);
      server.close().closeAllConnections();
    },
  };
}
