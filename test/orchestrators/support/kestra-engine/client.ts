import { createHash, randomBytes } from 'node:crypto';
import { copyFileSync, existsSync, mkdirSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { parse } from 'yaml';
import { Execution, type Stored } from './execution.js';

type Fields = Record<string, unknown>;

const PLUGIN = fileURLToPath(new URL('../../../../build/rowferry-kestra.jar', import.meta.url));
const ENDED = ['SUCCESS', 'WARNING', 'FAILED', 'KILLED', 'CANCELLED'];
const POLL_MS = 250;
const API = 'api/v1/main';

export interface RunOptions {
  inputs?: Fields;
  /** They stay set for the flow's namespace. */
  secrets?: Record<string, string>;
  /** Makes the execution look like one that a Schedule trigger started for this time. */
  triggerDate?: string;
}

export interface Validation {
  constraints?: string;
  warnings?: string[];
  infos?: string[];
}

/** Tests share the engine, and a namespace keeps their flows and secrets apart. */
export const freshNamespace = (): string => `test.n${randomBytes(6).toString('hex')}`;

export class Kestra {
  private constructor(
    readonly url: string,
    /** As `--kestra-version` takes it. */
    readonly version: '2' | '1.3',
  ) {}

  static async at(url: string): Promise<Kestra> {
    const { version } = (await (await fetch(`${url}/api/v1/configs`)).json()) as { version: string };
    return new Kestra(url, version.startsWith('1.') ? '1.3' : '2');
  }

  async #call<T>(method: string, path: string, body?: string | Fields): Promise<T> {
    const text = typeof body === 'object' ? JSON.stringify(body) : body;
    const response = await fetch(`${this.url}/${path}`, { method, body: text });
    if (!response.ok) throw new Error(`${method} ${path} gave ${response.status}: ${await response.text()}`);
    return (await response.json()) as T;
  }

  /** Gives the engine a plugin folder that holds this jar. A jar that it has already is not loaded again. */
  async loadPlugin(jar = PLUGIN): Promise<void> {
    if (!existsSync(jar)) throw new Error(`${jar} is missing. Run "npm run build:kestra".`);
    const hash = createHash('sha256').update(readFileSync(jar)).digest('hex').slice(0, 16);
    const folder = join(tmpdir(), `rowferry-kestra-plugins-${hash}`);
    if (mkdirSync(folder, { recursive: true })) copyFileSync(jar, join(folder, basename(jar)));
    await this.#call('POST', 'test/plugins', folder);
  }

  async setSecrets(namespace: string, secrets: Record<string, string>): Promise<void> {
    await this.#call('POST', `test/secrets/${namespace}`, { secrets });
  }

  async validate(yaml: string): Promise<Validation> {
    return (await this.#call<Validation[]>('POST', `${API}/flows/validate`, yaml))[0];
  }

  /** Creates or updates the flow. Throws if Kestra finds it invalid. */
  async save(yaml: string): Promise<{ namespace: string; id: string }> {
    const { constraints } = await this.validate(yaml);
    if (constraints) throw new Error(`Kestra refuses the flow: ${constraints}\n${yaml}`);
    const { namespace, id } = parse(yaml) as { namespace: string; id: string };
    const path = `${API}/flows/${namespace}/${id}`;
    const exists = await this.#call('GET', path).catch(() => false);
    await (exists ? this.#call('PUT', path, yaml) : this.#call('POST', `${API}/flows`, yaml));
    return { namespace, id };
  }

  /** Saves the flow and starts it. Gives the execution's id. */
  async start(yaml: string, { inputs = {}, secrets = {}, triggerDate }: RunOptions = {}): Promise<string> {
    const { namespace, id } = await this.save(yaml);
    await this.setSecrets(namespace, secrets);
    return (await this.#call<{ id: string }>('POST', `test/executions/${namespace}/${id}`, { inputs, triggerDate })).id;
  }

  /** The execution as it is at this moment. */
  async execution(id: string): Promise<Execution> {
    return new Execution(await this.#call<Stored>('GET', `test/executions/${id}`));
  }

  /** Kestra stores logs and metrics through queues of their own, so this also waits until no more arrive. */
  async ended(id: string): Promise<Execution> {
    const state = async () => (await this.#call<Stored['execution']>('GET', `${API}/executions/${id}`)).state.current;
    while (!ENDED.includes(await state())) await sleep(POLL_MS);
    for (let known = -1; ; await sleep(4 * POLL_MS)) {
      const execution = await this.execution(id);
      const stored = execution.logs.length + execution.metrics.length;
      if (stored === known) return execution;
      known = stored;
    }
  }

  async run(yaml: string, options?: RunOptions): Promise<Execution> {
    return this.ended(await this.start(yaml, options));
  }

  async kill(id: string): Promise<void> {
    await this.#call('DELETE', `test/executions/${id}`);
  }

  /** One pass of Kestra's renderer over each template. */
  render(templates: string[], variables: Fields = {}): Promise<(string | { error: string })[]> {
    return this.#call('POST', 'test/render', { templates, variables });
  }

  /** A file of Kestra's own storage, by its `kestra://` address. */
  async file(uri: string): Promise<Buffer> {
    const { base64 } = await this.#call<{ base64: string }>('GET', `test/file?uri=${encodeURIComponent(uri)}`);
    return Buffer.from(base64, 'base64');
  }

  /** The JSON Schema by which Kestra's editor completes and checks a flow. */
  flowSchema(): Promise<Fields> {
    return this.#call('GET', 'test/schemas/flow');
  }

  taskSchemas(type: string): Promise<{ properties: Fields; outputs: Fields }> {
    return this.#call('GET', `test/schemas/${type}`);
  }
}
