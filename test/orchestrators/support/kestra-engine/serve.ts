/*
 * Keeps an engine running while you work on the tests, which use it if ROWFERRY_TEST_KESTRA_URL names it:
 *
 *   npx tsx test/orchestrators/support/kestra-engine/serve.ts
 */
import { startEngine, whyNoEngine } from './process.js';

const obstacle = whyNoEngine();
if (obstacle) throw new Error(obstacle);
const engine = await startEngine(process.env.ROWFERRY_TEST_DOCKER_HOST ?? '');
console.log(`export ROWFERRY_TEST_KESTRA_URL=${engine.url} # Its log is ${engine.logFile}`);
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => void engine.stop());
