import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { TestContext } from 'vitest';
import { Database, type Engine, MAIN, sharedServer } from '../../../support/index.js';
import { run } from '../daemon.js';
import { type Fields, flowText } from '../flows.js';
import { PASSWORD, shop } from '../shop.js';
import type { Airflow } from './server.js';

/* The usual fixtures belong to "the current test", which tests that run side by side do not have. */

export function connectionTo(conn_type: string, url: string, fields: Fields = {}): Fields {
  const { hostname: host, port, username: login, password, pathname } = new URL(url);
  const schema = pathname.slice(1);
  return { conn_type, host, port: Number(port), login, password: decodeURIComponent(password), schema, ...fields };
}

export async function ownDatabase({ onTestFinished }: TestContext, engine: Engine, sql?: string): Promise<Database> {
  const database = await Database.create(engine, await sharedServer(engine));
  onTestFinished(() => database.drop());
  if (sql) await database.run(sql);
  return database;
}

/** The shop and its copy, each behind a Connection. */
export async function connectedShop(airflow: Airflow, context: TestContext) {
  const { source, target, user } = await shop((engine, sql) => ownDatabase(context, engine, sql));
  const ids = {
    SHOP: await airflow.connect(connectionTo('mysql', source.url, { login: user, password: PASSWORD })),
    COPY: await airflow.connect(connectionTo('postgres', target.url, { extra: { cursor: 'dictcursor' } })),
  };
  return { source, target, user, ids };
}

/** A DAG of the folder `dags`, which gets `given` as the variable GIVEN. */
export function handWritten(name: string, given: Fields): string {
  const source = readFileSync(new URL(`../../airflow/dags/${name}.py`, import.meta.url), 'utf8');
  return source.replace(/^GIVEN.*$/m, () => `GIVEN = ${JSON.stringify(given)}`);
}

/** Compiles a flow of the namespace `company.data` in a new folder, with `files` beside it. */
export async function compiled(airflow: Airflow, flow: Fields, flags: string[], files: Record<string, string> = {}) {
  const folder = mkdtempSync(join(airflow.home, 'flow-'));
  for (const [name, text] of Object.entries({ ...files, 'flow.yaml': flowText(flow) }))
    writeFileSync(join(folder, name), text);
  const args = [MAIN, 'flow', 'compile', join(folder, 'flow.yaml'), '--to', 'airflow', ...flags];
  return { dag: (await run(process.execPath, args)).stdout, folder };
}
