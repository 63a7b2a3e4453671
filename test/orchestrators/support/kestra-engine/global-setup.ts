import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { TestProject } from 'vitest/node';
import { type EngineProcess, startEngine, whyNoEngine } from './process.js';

declare module 'vitest' {
  interface ProvidedContext {
    /** Answers with the URL of the run's one Kestra engine, and starts it for the first test that asks. */
    kestraStarter: string;
    /** Why this machine cannot run that engine. Empty if it can. */
    whyNoKestra: string;
  }
}

export default async function offerEngine(project: TestProject): Promise<() => Promise<void>> {
  const kept = process.env.ROWFERRY_TEST_KESTRA_URL;
  let engine: Promise<EngineProcess> | undefined;
  const urlOfEngine = async (): Promise<string> =>
    kept ?? (await (engine ??= startEngine(project.getProvidedContext().dockerHost))).url;

  const starter = createServer((_, response) => {
    urlOfEngine().then(
      (url) => response.end(url),
      (error: Error) => response.writeHead(500).end(error.message),
    );
  });
  await once(starter.listen(0, '127.0.0.1'), 'listening');
  project.provide('kestraStarter', `http://127.0.0.1:${(starter.address() as AddressInfo).port}`);
  project.provide('whyNoKestra', kept ? '' : (whyNoEngine() ?? ''));
  return async () => {
    starter.close().closeAllConnections();
    await (await engine?.catch(() => undefined))?.stop();
  };
}
