// Loading hundreds of small modules takes as long as a small transfer, so the program is bundled.
import { execFileSync } from 'node:child_process';
import { readFile, rm, writeFile } from 'node:fs/promises';
import { build } from 'esbuild';

const common = {
  bundle: true,
  // Inlines constants, which bundling would otherwise turn into variables that hot loops have to load.
  minifySyntax: true,
  platform: 'node',
  target: 'node20.19',
  // These load native code.
  external: ['pg-native', 'dockerode', 'oracledb', '@duckdb/node-api', '@duckdb/node-bindings', 'odbc', 'hdb'],
  logLevel: 'warning',
};

/** Few runs need these, and every run would pay for reading them. */
const LARGE_LIBRARIES = [
  ...['@aws-sdk/client-s3', '@azure/identity', '@clickhouse/client', '@hpcc-js/wasm-zstd', '@js-joda/core'],
  ...['aws-ssl-profiles', 'ioredis'],
];
const fileOf = (library) => library.replace(/\W/g, '_');

const keepLibrariesApart = {
  name: 'large libraries',
  setup: ({ onResolve }) =>
    onResolve({ filter: new RegExp(`^(${LARGE_LIBRARIES.join('|')})$`) }, ({ path }) => ({
      path: `./${fileOf(path)}.cjs`,
      external: true,
    })),
};

/** One function, since Node 20 can store the compiled code of a script but not of a module. bin/runner.ts calls it. */
async function bundleRunner() {
  const outfile = 'dist/runner/chunks/runner.cjs';
  await build({
    ...common,
    entryPoints: ['runner/parts.ts'],
    outfile,
    format: 'iife',
    globalName: 'parts',
    banner: { js: "(function (require, bundleUrl) { 'use strict';" },
    footer: { js: 'return parts; })' },
    define: { 'import.meta.url': 'bundleUrl' },
    supported: { 'dynamic-import': false },
    plugins: [keepLibrariesApart],
    minifyWhitespace: true,
    lineLimit: 200,
  });
  // esbuild leaves other characters in regular expressions and licences, and ASCII needs no decoding.
  const escaped = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  await writeFile(outfile, (await readFile(outfile, 'utf8')).replace(/[\u0080-\uffff]/g, escaped));
}

await rm('dist', { recursive: true, force: true });
await Promise.all([
  bundleRunner(),
  build({
    ...common,
    entryPoints: LARGE_LIBRARIES.map((library) => ({ in: library, out: fileOf(library) })),
    outdir: 'dist/runner/chunks',
    outExtension: { '.js': '.cjs' },
    format: 'cjs',
    banner: { js: "'use strict'; const bundleUrl = require('node:url').pathToFileURL(__filename).href;" },
    define: { 'import.meta.url': 'bundleUrl' },
  }),
  build({ ...common, entryPoints: ['bin/*.ts'], outdir: 'dist/bin', format: 'esm', bundle: false, external: [] }),
  build({
    ...common,
    entryPoints: ['plugin/cli/main.ts', 'plugin/index.ts', 'runner/engines/odbc/host.ts'],
    // This one reads `__filename`, which a module does not have.
    external: [...common.external, 'write-file-atomic'],
    outbase: '.',
    outdir: 'dist',
    format: 'esm',
    splitting: true,
    // As deep as the source files, so that a path relative to `import.meta.url` means the same in both.
    chunkNames: 'runner/chunks/[name]-[hash]',
    // Bundled CommonJS still calls `require` for Node's own modules.
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
  }),
]);
await (await import('./dist/bin/runner.js')).storeCode();

const node = (...args) => execFileSync(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] });
await writeFile('dist/flow.schema.json', node('dist/bin/rowferry.js', 'flow', 'schema'));
// The types of the library API. Checking them is left to `npm run typecheck`.
const declarations =
  '--ignoreConfig --declaration --emitDeclarationOnly --noCheck --module nodenext --rootDir . --outDir dist';
node('node_modules/typescript/bin/tsc', ...declarations.split(' '), 'plugin/index.ts');
