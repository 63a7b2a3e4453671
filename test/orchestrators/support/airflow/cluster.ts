import { randomUUID } from 'node:crypto';
import { request } from 'node:https';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { Certificates } from '../../../support/certificates.js';
import { freePort, Sandbox } from '../../../support/servers/sandbox.js';
import type { Fields } from '../flows.js';

/** A folder whose `bin` holds kube-apiserver and etcd. */
export const KUBERNETES = process.env.ROWFERRY_TEST_KUBERNETES;

export const NAMESPACE = 'etl';

/** The rights that the manual lists. */
const RULES = [
  { apiGroups: [''], resources: ['pods'], verbs: ['create', 'get', 'list', 'delete'] },
  { apiGroups: [''], resources: ['pods/log'], verbs: ['get'] },
  { apiGroups: [''], resources: ['secrets'], verbs: ['create', 'delete'] },
];

/** A real API server and its etcd, on loopback. It has no scheduler, no controllers and no node. */
export class Cluster {
  readonly certificates = new Certificates();
  readonly #tokens = { admin: randomUUID(), airflow: randomUUID() };
  readonly #etcd = new Sandbox('etcd', 'SIGKILL', { asCaller: true });
  readonly #server = new Sandbox('kube-apiserver', 'SIGKILL', { asCaller: true });
  #url = '';

  async start(): Promise<void> {
    const { certificates } = this;
    certificates.authority('ca');
    certificates.issue('server', 'ca', 'kubernetes', 'IP:127.0.0.1');
    const [clients, peers] = [`http://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`];
    const etcdArgs = [`--listen-client-urls=${clients}`, `--advertise-client-urls=${clients}`, '--unsafe-no-fsync'];
    etcdArgs.push(`--listen-peer-urls=${peers}`, `--initial-advertise-peer-urls=${peers}`);
    await this.#etcd.serve(join(KUBERNETES!, 'bin/etcd'), [...etcdArgs, `--initial-cluster=default=${peers}`], () =>
      fetch(`${clients}/health`),
    );
    const port = await freePort();
    this.#url = `https://127.0.0.1:${port}`;
    const { admin, airflow } = this.#tokens;
    const flags = {
      'etcd-servers': clients,
      'bind-address': '127.0.0.1',
      'advertise-address': '127.0.0.1',
      'endpoint-reconciler-type': 'none',
      'secure-port': port,
      'tls-cert-file': certificates.path('server.crt'),
      'tls-private-key-file': certificates.path('server.key'),
      'token-auth-file': this.#server.write('tokens', `${admin},admin,1,system:masters\n${airflow},airflow,2\n`),
      'authorization-mode': 'RBAC',
      'disable-admission-plugins': 'ServiceAccount',
      'service-account-issuer': this.#url,
      'service-account-key-file': certificates.path('server.key'),
      'service-account-signing-key-file': certificates.path('server.key'),
    };
    const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
    await this.#server.serve(join(KUBERNETES!, 'bin/kube-apiserver'), args, () =>
      this.call('POST', '/api/v1/namespaces', { metadata: { name: NAMESPACE } }),
    );
    const rbac = `/apis/rbac.authorization.k8s.io/v1/namespaces/${NAMESPACE}`;
    const metadata = { name: 'airflow' };
    await this.call('POST', `${rbac}/roles`, { metadata, rules: RULES });
    const binding = { roleRef: { kind: 'Role', ...metadata }, subjects: [{ kind: 'User', ...metadata }] };
    await this.call('POST', `${rbac}/rolebindings`, { metadata, ...binding });
  }

  async stop(): Promise<void> {
    await this.#server.stop();
    await this.#etcd.stop();
    this.certificates.remove();
  }

  /** A request as the administrator. A PATCH merges. */
  call<Answer = Fields>(method: string, path: string, body?: Fields): Promise<Answer> {
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const headers = { authorization: `Bearer ${this.#tokens.admin}`, 'content-type': type };
    return new Promise((resolve, reject) => {
      request(this.#url + path, { method, headers, ca: this.certificates.text('ca.crt') }, (response) => {
        const settle = (answer: unknown) =>
          response.statusCode! < 300 ? resolve(answer as Answer) : reject(new Error(JSON.stringify(answer)));
        json(response).then(settle, reject);
      })
        .on('error', reject)
        .end(JSON.stringify(body));
    });
  }

  /** The fields of a Connection for the account that has only the listed rights. */
  get connection(): Fields {
    const cluster = { server: this.#url, 'certificate-authority': this.certificates.path('ca.crt') };
    const config = {
      clusters: [{ name: 'test', cluster }],
      users: [{ name: 'airflow', user: { token: this.#tokens.airflow } }],
      contexts: [{ name: 'test', context: { cluster: 'test', user: 'airflow' } }],
      'current-context': 'test',
    };
    return { conn_type: 'kubernetes', extra: { kube_config: JSON.stringify(config), namespace: NAMESPACE } };
  }
}
