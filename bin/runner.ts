import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { Script } from 'node:vm';
import type * as Parts from '../runner/parts.js';

/* Compiling the runner takes longer than a small transfer, so the build stores V8's code beside it. */

/** As deep as the source files, so that a path relative to `import.meta.url` means the same in both. */
const BUNDLE = new URL('../runner/chunks/runner.cjs', import.meta.url);
/** The code suits only the Node that made it. Any other compiles the source. */
const CODE = new URL(`runner-${process.version}-${process.platform}-${process.arch}.bin`, BUNDLE);

const script = new Script(readFileSync(BUNDLE, 'latin1'), {
  filename: fileURLToPath(BUNDLE),
  cachedData: existsSync(CODE) ? readFileSync(CODE) : undefined,
});
const instantiate = script.runInThisContext() as (require: NodeJS.Require, url: string) => typeof Parts;

export const runner = instantiate(createRequire(BUNDLE), BUNDLE.href);

export async function storeCode(): Promise<void> {
  await runner.warmUp();
  writeFileSync(CODE, script.createCachedData());
}
