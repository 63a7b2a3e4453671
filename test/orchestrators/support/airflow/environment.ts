import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PROVIDER } from '../../../../scripts/airflow/sources.js';
import { run } from '../daemon.js';

/** A virtual environment with Airflow, its Docker and Kubernetes providers and its PostgreSQL drivers. */
export const AIRFLOW = process.env.ROWFERRY_TEST_AIRFLOW;

async function packagesOf(python: string): Promise<string> {
  return (await run(python, ['-c', 'import site; print(site.getsitepackages()[0])'])).stdout.trim();
}

/**
 * Builds the provider's wheel, and installs it into a new environment, whose Python it returns. That environment sees
 * the packages of ROWFERRY_TEST_AIRFLOW, since installing Airflow takes minutes. pip still checks the requirements.
 */
export async function installProvider(folder: string): Promise<string> {
  const [cached, python] = [AIRFLOW!, folder].map((environment) => join(environment, 'bin/python'));
  await run(cached, ['-m', 'venv', '--without-pip', folder]);
  writeFileSync(join(await packagesOf(python), 'airflow.pth'), await packagesOf(cached));
  await run(cached, ['-m', 'pip', 'wheel', '--no-deps', '--wheel-dir', folder, PROVIDER]);
  const wheel = readdirSync(folder).find((name) => name.endsWith('.whl'))!;
  await run(python, ['-m', 'pip', 'install', '--no-index', `${join(folder, wheel)}[docker,kubernetes]`]);
  return python;
}
