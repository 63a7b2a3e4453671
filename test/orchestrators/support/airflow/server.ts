import { type ChildProcess, spawn } from 'node:child_process';
import { randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, openSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { Database, postgres } from '../../../support/index.js';
import { MAIN } from '../../../support/rowferry.js';
import { startPostgres } from '../../../support/servers/postgres.js';
import { freePort, type Server } from '../../../support/servers/sandbox.js';
import { run } from '../daemon.js';
import { DOCKER_HOST } from '../docker.js';
import type { Fields } from '../flows.js';
import { installProvider } from './environment.js';

const TASK = "task_id || CASE WHEN map_index < 0 THEN '' ELSE '[' || map_index || ']' END";

const SETTINGS = {
  CORE__LOAD_EXAMPLES: 'false',
  CORE__DAGS_ARE_PAUSED_AT_CREATION: 'false',
  CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS: 'true',
  CORE__PARALLELISM: '8',
  CORE__DAGBAG_IMPORT_TIMEOUT: '200',
  DAG_PROCESSOR__DAG_FILE_PROCESSOR_TIMEOUT: '200',
  DAG_PROCESSOR__REFRESH_INTERVAL: '1',
  DAG_PROCESSOR__BUNDLE_REFRESH_CHECK_INTERVAL: '1',
  DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL: '3600',
  SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME: '0.5',
  WORKERS__EXECUTION_API_TIMEOUT: '60',
  WORKERS__MIN_HEARTBEAT_INTERVAL: '2',
};

export interface DagRun {
  state: string;
  /** By task, with a map index in brackets. */
  states: Record<string, string>;
  xcom: Record<string, Fields>;
  /** The lines of its tasks' logs, as `TASK LEVEL TEXT`. */
  log: string;
  /** Its tasks' log files, and what Airflow stores of the DAG: code, serialized form, rendered fields and XCom. */
  everything: string;
}

/** A real Airflow with the provider: API server, scheduler and DAG processor, on a PostgreSQL of its own. */
export class Airflow {
  readonly home = join(tmpdir(), `rowferry-airflow-${randomUUID()}`);
  #metadata!: Database;
  readonly #oneAtATime = pLimit(1);
  readonly #children: ChildProcess[] = [];
  #server?: Server;
  #python = '';
  #url = '';
  #env: NodeJS.ProcessEnv = {};

  async start(): Promise<void> {
    const { home } = this;
    for (const folder of ['dags', 'bin']) mkdirSync(join(home, folder), { recursive: true, mode: 0o700 });
    writeFileSync(join(home, 'bin/rowferry'), `#!/bin/sh\nexec '${process.execPath}' '${MAIN}' "$@"\n`, {
      mode: 0o755,
    });
    [this.#python, this.#server] = await Promise.all([
      installProvider(join(home, 'venv')),
      startPostgres({ settings: { fsync: 'off' } }),
    ]);
    this.#metadata = await Database.create(postgres, this.#server.url);
    const port = await freePort();
    this.#url = `http://127.0.0.1:${port}`;
    const settings = {
      ...SETTINGS,
      DATABASE__SQL_ALCHEMY_CONN: this.#metadata.url.replace('postgres:', 'postgresql+psycopg2:'),
      API__BASE_URL: this.#url,
      API_AUTH__JWT_SECRET: randomBytes(64).toString('hex'),
      CORE__FERNET_KEY: `${randomBytes(32).toString('base64url')}=`,
    };
    this.#env = {
      PATH: [join(home, 'bin'), dirname(this.#python), process.env.PATH].join(delimiter),
      HOME: home,
      LANG: 'C.UTF-8',
      DOCKER_HOST: DOCKER_HOST || `unix://${home}/absent.sock`,
      AWS_EC2_METADATA_DISABLED: 'true',
      AIRFLOW_HOME: home,
      ...Object.fromEntries(Object.entries(settings).map(([name, value]) => [`AIRFLOW__${name}`, value])),
    };
    await this.python('-m', 'airflow', 'db', 'migrate');
    this.#serve('api-server', '--host', '127.0.0.1', '--port', String(port));
    this.#serve('scheduler', '--skip-serve-logs');
    this.#serve('dag-processor');
    await this.until(() => this.api('GET', 'version').catch(() => undefined));
  }

  #serve(...args: string[]): void {
    const log = openSync(join(this.home, `${args[0]}.out`), 'w');
    const options = { env: this.#env, cwd: this.home, detached: true };
    this.#children.push(spawn(this.#python, ['-m', 'airflow', ...args], { ...options, stdio: ['ignore', log, log] }));
    process.on('exit', this.#kill);
  }

  readonly #kill = (): void => {
    for (const { pid, exitCode, signalCode } of this.#children)
      if (exitCode === null && signalCode === null) process.kill(-pid!, 'SIGKILL');
  };

  async stop(): Promise<void> {
    const running = this.#children.filter(({ exitCode, signalCode }) => exitCode === null && signalCode === null);
    this.#kill();
    await Promise.all(running.map((child) => once(child, 'exit')));
    await this.#metadata?.close();
    await this.#server?.stop();
    rmSync(this.home, { recursive: true, force: true, maxRetries: 5 });
  }

  #rows(sql: string): Promise<string[][]> {
    return this.#oneAtATime(() => this.#metadata.rows(sql) as Promise<string[][]>);
  }

  /** Asks Airflow's own database. */
  async column(sql: string): Promise<string[]> {
    return (await this.#rows(sql)).map(([first]) => first);
  }

  async python(...args: string[]): Promise<string> {
    return (await run(this.#python, args, { env: this.#env, cwd: this.home, maxBuffer: 2 ** 26 })).stdout;
  }

  /** Waits until `find` gives something, or until one of Airflow's processes has ended. */
  async until<Found>(find: () => Promise<Found | undefined | false>): Promise<Found> {
    for (; ; await sleep(500)) {
      const ended = this.#children.find(({ exitCode, signalCode }) => exitCode !== null || signalCode !== null);
      if (ended) throw new Error(readFileSync(join(this.home, `${ended.spawnargs[3]}.out`), 'utf8').slice(-4000));
      const found = await find();
      if (found) return found;
    }
  }

  async api(method: string, path: string, body?: Fields): Promise<Fields> {
    const { access_token } = (await (await fetch(`${this.#url}/auth/token`)).json()) as Fields;
    const headers = { 'content-type': 'application/json', authorization: `Bearer ${String(access_token)}` };
    const response = await fetch(`${this.#url}/api/v2/${path}`, { method, headers, body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`${method} ${path}: ${await response.text()}`);
    return (await response.json()) as Fields;
  }

  /** `fields` are those of Airflow's form. Returns the new Connection's id. */
  async connect(fields: Fields, id = `c${randomBytes(5).toString('hex')}`): Promise<string> {
    const extra = typeof fields.extra === 'object' ? JSON.stringify(fields.extra) : fields.extra;
    await this.api('POST', 'connections', { connection_id: id, ...fields, extra });
    return id;
  }

  /** Returns when the DAG processor has read the file, or throws what it made of it. */
  async add(dagId: string, source: string): Promise<void> {
    const name = `${randomUUID()}.py`;
    writeFileSync(join(this.home, name), source);
    renameSync(join(this.home, name), join(this.home, 'dags', name));
    await this.until(async () => {
      const [error] = await this.column(`SELECT stacktrace FROM import_error WHERE filename = '${name}'`);
      if (error) throw new Error(error);
      return (await this.column(`SELECT id FROM serialized_dag WHERE dag_id = '${dagId}'`)).length > 0;
    });
  }

  async trigger(dagId: string, conf: Fields = {}): Promise<void> {
    await this.api('POST', `dags/${dagId}/dagRuns`, { dag_run_id: 'test', logical_date: null, conf });
  }

  /** Clears all tasks of the DAG's one run, and waits for it to end again. */
  async clear(dagId: string): Promise<DagRun> {
    await this.api('POST', `dags/${dagId}/dagRuns/test/clear`, { dry_run: false });
    return this.result(dagId);
  }

  /** Waits for the DAG's one run to end. */
  async result(dagId: string): Promise<DagRun> {
    const rows = (table: string, columns: string) =>
      this.#rows(`SELECT ${columns} FROM ${table} t WHERE dag_id = '${dagId}'`);
    const [state] = await this.until(async () =>
      (await rows('dag_run', 'state')).find(([found]) => ['success', 'failed'].includes(found)),
    );
    const xcom: DagRun['xcom'] = {};
    for (const [task, key, value] of await rows('xcom', `${TASK}, key, value::text`))
      (xcom[task] ??= {})[key] = JSON.parse(value);
    const stored: string[] = [];
    for (const table of ['xcom', 'rendered_task_instance_fields', 'serialized_dag', 'dag_code', 'log'])
      stored.push(...(await rows(table, 't::text')).flat());
    const files = this.#logFiles(dagId);
    const lines = files.flatMap(([task, text]) =>
      (text.match(/^\{.*\}$/gm) ?? []).map((line) => {
        const { level, event, error_detail } = JSON.parse(line) as Fields;
        return [task, level, event, error_detail && JSON.stringify(error_detail).slice(0, 1500)].join(' ').trim();
      }),
    );
    return {
      state,
      states: Object.fromEntries(await rows('task_instance', `${TASK}, state`)),
      xcom,
      log: lines.filter((line) => !/::(end)?group::|DAG bundles|Filling up|Pushing xcom/.test(line)).join('\n'),
      everything: [...stored, ...files.flat()].join('\n'),
    };
  }

  #logFiles(dagId: string): [task: string, text: string][] {
    const all = readdirSync(join(this.home, 'logs'), { recursive: true, withFileTypes: true });
    return all
      .filter((entry) => entry.isFile() && entry.parentPath.includes(`dag_id=${dagId}/`))
      .map(({ parentPath, name }) => [
        /task_id=([^/]*)/.exec(parentPath)![1],
        readFileSync(join(parentPath, name), 'utf8'),
      ]);
  }

  async run(dagId: string, source: string, conf?: Fields): Promise<DagRun> {
    await this.add(dagId, source);
    await this.trigger(dagId, conf);
    return this.result(dagId);
  }
}
