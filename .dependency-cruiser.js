/** The runner's folders, from the lowest up. Each may import only those before it, and only through their `index.ts`. */
const LAYERS = [
  ...['batch', 'types', 'digest', 'job', 'log', 'codec', 'connection', 'storage', 'engines/api', 'sql', 'engines'],
  ...['split', 'formats', 'runtime', 'schemas', 'state', 'read', 'transfer'],
  ...['export', 'diff', 'migrate', 'replicate', 'query', 'cli'],
];

const pathOf = (layer) => (layer === 'engines' ? '^runner/engines/(?!api/)' : `^runner/${layer}/`);

const layerRules = LAYERS.flatMap((layer, i) => [
  {
    name: `${layer} imports only lower folders`,
    from: { path: pathOf(layer) },
    to: { path: [...LAYERS.slice(i + 1).map(pathOf), '^plugin/'] },
  },
  {
    name: `${layer} is imported through its index`,
    from: { path: '^(runner|plugin)/', pathNot: [pathOf(layer), '^runner/parts', '^plugin/index\\.ts$'] },
    to: { path: pathOf(layer), pathNot: `^runner/${layer}/index\\.ts$` },
  },
]);

const rules = [
  { name: 'no import cycles', from: {}, to: { circular: true } },
  ...layerRules,
  {
    name: 'an engine imports no other engine',
    // Files are parsed by DuckDB, and ODBC's profile for PostgreSQL shares the native engine's SQL.
    from: { path: '^runner/engines/([^/]+)/', pathNot: '^runner/engines/(files/|odbc/profiles/postgres)' },
    to: { path: '^runner/engines/', pathNot: '^runner/engines/($1|api|generic-sql|key-value)/' },
  },
  {
    name: 'the plugin reaches the runner only as a process',
    from: { path: '^plugin/' },
    to: { path: '^runner/', pathNot: '^runner/(job/|log/|error)' },
  },
  { name: 'every import resolves', from: {}, to: { couldNotResolve: true, path: '^\\.' } },
];

export default {
  forbidden: rules.map((rule) => ({ ...rule, severity: 'error' })),
  options: {
    // Imports of types count too.
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
    doNotFollow: { path: 'node_modules' },
  },
};
