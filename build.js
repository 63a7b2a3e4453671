// Loading hundreds of small modules takes as long as a small transfer, so the program is bundled.
import { rm } from 'node:fs/promises';
import { build } from 'esbuild';

await rm('dist', { recursive: true, force: true });
await build({
  entryPoints: ['runner/cli/main.ts', 'runner/transfer/worker.ts'],
  outbase: '.',
  outdir: 'dist',
  bundle: true,
  // What is imported on demand, such as an engine and its driver, stays in a file of its own.
  splitting: true,
  // As deep as the source files, so that a path relative to `import.meta.url` means the same in both.
  chunkNames: 'runner/chunks/[name]-[hash]',
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  external: ['pg-native'],
  // Bundled CommonJS still calls `require` for Node's own modules.
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
  logLevel: 'warning',
});
