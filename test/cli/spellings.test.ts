import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { flowCommand } from '../../plugin/cli/program.js';
import { FlowDocument } from '../../plugin/flow/document.js';
import { readFlow } from '../../plugin/flow/read-flow.js';
import { COMMANDS } from '../../runner/cli/commands.js';
import { readFlags } from '../../runner/cli/flags.js';
import { fieldsOf, findFlag, shownFlag, shownName, variableOf } from '../../runner/job/fields.js';
import { parseMigrateJob } from '../../runner/job/migrate.js';
import { Log } from '../../runner/log/log.js';
import { migrationSpecOf, readSpecFor } from '../../runner/migrate/spec.js';
import { CHECKOUT, PAGES } from '../docs/manual.js';
import { folderWith, runFlow } from '../flows/support.js';
import { freshDatabase, load, postgres, rowferry } from '../support/index.js';

const FIELDS = COMMANDS.flatMap(({ schema }) => fieldsOf(schema));
const OFFERED = FIELDS.filter(([, { inert }]) => !inert);
const FLOW_FLAGS = flowCommand(Log.to(1), new AbortController().signal).commands.flatMap(({ options }) =>
  options.map(({ long }) => long),
);
const OWN_FLAGS = [...OFFERED.map((field) => shownFlag(...field)), ...FLOW_FLAGS];
const RETIRED_NAMES = OFFERED.flatMap(([property, { name }]) => (name ? [property, variableOf(property)] : []));

/** The flags in a text that some command accepts, but that none shows. */
function foreignSpellingsIn(text: string): string[] {
  const flags = text.match(/(?<![\w-])--[a-z][\w-]+/gi) ?? [];
  return [
    ...flags.filter((flag) => !OWN_FLAGS.includes(flag) && COMMANDS.some(({ schema }) => findFlag(schema, flag))),
    ...RETIRED_NAMES.filter((name) => new RegExp(`\\b${name}\\b`).test(text)),
  ];
}

const isLetter = (word: string) => /^-[a-z]$/i.test(word);

test('the search for foreign spellings finds them', () => {
  const text = 'Use --n_jobs, `--loadMode`, --paralleldegree or includeTables, not --concurrency, --dry-run or --rm.';
  expect(new Set(foreignSpellingsIn(text))).toEqual(
    new Set(['--n_jobs', '--loadMode', '--paralleldegree', 'includeTables']),
  );
});

test.for(COMMANDS.map(({ name }) => name))('the help of %s shows one spelling for each flag', async (name) => {
  const { stdout } = (await rowferry([name, '--help'])).expectExit(0);
  expect(stdout).toContain('--logformat');
  expect(foreignSpellingsIn(stdout)).toEqual([]);
  expect(
    stdout
      .replace('-h, --help', '')
      .split(/[\s,]+/)
      .filter(isLetter),
  ).toEqual([]);
});

// The benchmarks' page shows the flags of the benchmark's own program.
test.for(PAGES.filter(({ path }) => !/fasttransfer|benchmarks/.test(path)).map((page) => [page.path, page] as const))(
  "%s shows no other tool's spelling",
  ([path, page]) => {
    expect(foreignSpellingsIn(readFileSync(join(CHECKOUT, path), 'utf8'))).toEqual([]);
    expect(page.calls().flatMap(({ args }) => (args[0] === 'flow' ? [] : args.filter(isLetter)))).toEqual([]);
  },
);

test("no command shows a setting under another name than a second command's", () => {
  // An export reads and writes files, so it has to say which of them a layout flag is for.
  const ofFilesRead = /^--source(delimiter|noheader|encoding|decimalseparator)$/;
  const differing = OWN_FLAGS.flatMap((flag = '') =>
    COMMANDS.flatMap(({ name, schema }) => {
      const field = FLOW_FLAGS.includes(flag) || ofFilesRead.test(flag) ? undefined : findFlag(schema, flag);
      return field && !field[1].inert && shownFlag(...field) !== flag ? `${name} shows ${flag} otherwise` : [];
    }),
  );
  expect(differing).toEqual([]);
  for (const [property, info] of OFFERED) {
    const names = OFFERED.filter(([other]) => other === property).map((field) => shownName(...field));
    expect(new Set(names), property).toEqual(new Set([shownName(property, info)]));
    expect(shownFlag(property, info)).toMatch(/^--([a-z\d]+|dry-run)$/);
  }
});

describe("other tools' spellings", () => {
  const migrate = COMMANDS.find(({ name }) => name === 'migrate')!;

  test.for([
    ['include_tables', 'tables', 'includeTables'],
    ['source_schema_name', 'sourceschema', 'sourceSchema'],
    ['n_jobs', 'concurrency', 'nJobs'],
    ['fasttransfer_p', 'degree', 'degree'],
    ['ft_large_table_th', 'largetablerows', 'ftLargeTableTh'],
    ['compute_nbrows', 'countrows', 'computeNbrows'],
    ['profiling_sample_pc', 'profilepercent', 'profilingSamplePc'],
    ['min_sample_pc_profile', 'profileminrows', 'minSamplePcProfile'],
  ])('--%s and --%s set the property that a migration stores, %s', ([theirs, ours, property]) => {
    for (const name of [theirs, ours]) {
      expect(readFlags(migrate, [`--${name}`, '1'], {})).toEqual({ [property]: '1' });
      expect(readFlags(migrate, [], { [variableOf(name)]: '1' })).toEqual({ [property]: '1' });
    }
  });

  test('are repeated in a usage error only to a user who typed them', async () => {
    const error = async (flag: string) => (await rowferry(['migrate', flag, 'many'])).expectExit(2).error;
    expect(await error('--n_jobs')).toMatch(/^--n_jobs takes a whole number/);
    expect(await error('--concurrency')).toMatch(/^--concurrency takes a whole number/);
  });
});

describe('a Migrate task', () => {
  const text = (source: string, target: string, properties: string) =>
    `{id: a, namespace: b, tasks: [{id: m, type: rowferry.Migrate, source: "${source}", target: "${target}", logDir: none, ${properties}}]}`;
  const fileOf = (flow: string) => join(folderWith({ 'flow.yaml': flow }), 'flow.yaml');

  test('refuses --only with a table, which it would otherwise ignore', async () => {
    const run = await runFlow(fileOf(text('duckdb:a.db', 'duckdb:b.db', 'tables: [a, b]')), ['--only', 'm:a']);
    expect(run.expectExit(2).error).toContain('no "tables" to choose from');
  });

  test.for(['tables: [a], concurrency: 1', 'includeTables: [a], nJobs: 1'])('takes %s', async (properties) => {
    const source = await freshDatabase(postgres, 'CREATE TABLE a AS SELECT 1 n; CREATE TABLE b AS SELECT 2 n');
    const target = await freshDatabase(postgres);
    (await runFlow(fileOf(text(source.url, target.url, properties)))).expectExit(0);
    expect(await target.rows("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")).toEqual([['a']]);
  });

  test.for([
    ['tables: [a], includeTables: [b]', /"tables" and "includeTables" are one setting/],
    ['concurrency: many', /"concurrency" takes a whole number/],
  ] as const)('is refused with %s', ([properties, message]) => {
    const document = new FlowDocument('flow.yaml', text('duckdb:a.db', 'duckdb:b.db', properties));
    expect(() => readFlow(document)).toThrow(message);
  });
});

test('a transfer takes the names that an export has for the layout of the files read', async () => {
  const source = { url: join(folderWith({ 'a.csv': Buffer.from('é|1,5\n', 'latin1') }), 'a.csv') };
  const target = await freshDatabase(postgres, 'CREATE TABLE a (name text, n numeric)');
  const layout = { sourcedelimiter: '|', sourcenoheader: true, sourceencoding: 'latin1', sourcedecimalseparator: ',' };
  await load(source, target, layout);
  expect(await target.rows('SELECT * FROM a')).toEqual([['é', '1.5']]);
});

test("a transfer ignores the variable that sets an export's source delimiter", async () => {
  const source = { url: join(folderWith({ 'a.csv': 'name,n\na|b,1\n' }), 'a.csv') };
  const target = await freshDatabase(postgres, 'CREATE TABLE a (name text, n int)');
  await load(source, target, {}, { env: { ROWFERRY_SOURCEDELIMITER: '|' } });
  expect(await target.rows('SELECT * FROM a')).toEqual([['a|b', '1']]);
});

test("a migration takes a transfer's --batchsize", () => {
  const job = parseMigrateJob({ source: 'duckdb:a.db', target: 'duckdb:b.db', batchSize: '500' });
  expect(readSpecFor(migrationSpecOf(job)).batchSize).toBe(500);
});
