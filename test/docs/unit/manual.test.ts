import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { flowCommand } from '../../../plugin/cli/program.js';
import { FlowDocument } from '../../../plugin/flow/document.js';
import { readFlow } from '../../../plugin/flow/read-flow.js';
import { COMMANDS, impliedCommand } from '../../../runner/cli/commands.js';
import { readFlags } from '../../../runner/cli/flags.js';
import { resolveEndpoint, storeScheme } from '../../../runner/engines/resolve-endpoint.js';
import { readAuthFile } from '../../../runner/job/auth-file.js';
import { findFlag } from '../../../runner/job/fields.js';
import { Log } from '../../../runner/log/log.js';
import { generatedPages } from '../../../scripts/docs/pages.js';
import { folderWith } from '../../flows/support.js';
import { type Call, CHECKOUT, type Page, pageOf, PAGES } from '../manual.js';

/** Flags in the text that no job or flow command has. */
const OTHER_FLAGS = ['--help', '--version', '--build-arg', '--config', '--provider', '--traceparent', '--silent'];
/** These pages are about the benchmark's and the tests' own programs too. */
const WITH_OWN_FLAGS = ['docs/benchmarks.md', 'docs/architecture.md'];

const CONNECTED = [{ type: 'rowferry', values: { source: 'duckdb:from.duckdb', target: 'duckdb:to.duckdb' } }];
const { scripts } = JSON.parse(readFileSync(join(CHECKOUT, 'package.json'), 'utf8'));

const flows = () => flowCommand(Log.to(1), new AbortController().signal);

const withoutSpace = (code: string) => code.replace(/\s/g, '');
const runnerHolds = (code: string) =>
  readdirSync(join(CHECKOUT, 'runner'), { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith('.ts'))
    .some((file) => withoutSpace(readFileSync(join(CHECKOUT, 'runner', file), 'utf8')).includes(withoutSpace(code)));

/** A list of tasks, bare or under `errors`, is checked inside a flow that connects them. */
function validateFlow(text: string): void {
  // The tests of the native plugin have Kestra validate these.
  if (text.includes('type: io.rowferry.')) return;
  const tasks = text.startsWith('errors:') ? parse(text).errors : parse(text);
  const whole = Array.isArray(tasks) ? stringify({ id: 'a', namespace: 'b', pluginDefaults: CONNECTED, tasks }) : text;
  expect(readFlow(new FlowDocument('example.yaml', whole)).kestraOnly).toEqual([]);
}

function parseFlowCall({ args }: Call, page: Page): void {
  const program = flows();
  for (const command of program.commands) command.action(() => {});
  const { commands } = program.parse(args.slice(1), { from: 'user' });
  for (const file of commands.flatMap((command) => command.args).filter((arg) => arg !== 'last'))
    validateFlow(page.files[file] ?? readFileSync(join(CHECKOUT, file), 'utf8'));
}

/** All that the command does before it connects. */
async function parseJobCall({ args, env }: Call, page: Page): Promise<void> {
  const named = COMMANDS.find(({ name }) => name === args[0]);
  const command = named ?? impliedCommand(args);
  const words = named ? args.slice(1) : args;
  if (command.actions?.includes(words[0])) words[0] = `--action=${words[0]}`;
  const flags = readFlags(command, words, env) as Record<string, string>;
  const { settings } = command.parse(flags);
  for (const side of ['source', 'target'] as const) {
    if (flags.auth) (await readAuthFile(join(folderWith(page.files), flags.auth)))(flags[`${side}DbAuthId`]);
    else if (side in command.schema.shape && !storeScheme(flags[side]))
      await resolveEndpoint(settings, side, new Set());
  }
}

test('the generated parts are fresh', () => {
  for (const { file, current, fresh } of generatedPages()) expect(current, `${file}: run npm run docs`).toBe(fresh);
});

test('the README links to every page', () => {
  const { prose } = pageOf('README.md');
  expect(PAGES.map(({ path }) => path).filter((path) => /^docs/.test(path) && !prose.includes(`(${path})`))).toEqual(
    [],
  );
});

describe.for(PAGES.map((page) => [page.path, page] as const))('%s', ([, page]) => {
  test('has links that resolve', () => {
    const links = [...page.prose.matchAll(/\]\((?!https?:)([^)]+)\)/g)].map(([, link]) => link);
    const broken = links.filter((link) => {
      const [file, anchor] = link.split('#');
      const path = file ? join(dirname(page.path), file) : page.path;
      return !existsSync(join(CHECKOUT, path)) || (anchor !== undefined && !pageOf(path).anchors.includes(anchor));
    });
    expect(broken).toEqual([]);
  });

  test('names only flags and npm scripts that exist', () => {
    const flowFlags = flows().commands.flatMap(({ options }) => options.map(({ long }) => long));
    const exists = (flag: string) =>
      [...OTHER_FLAGS, ...flowFlags].includes(flag) || COMMANDS.some(({ schema }) => findFlag(schema, flag));
    const flags = WITH_OWN_FLAGS.includes(page.path) ? [] : (page.prose.match(/(?<=[` ])--[a-z][\w-]+/g) ?? []);
    expect(flags.filter((flag) => !exists(flag))).toEqual([]);
    const text = page.prose + page.blocks.map((block) => block.text).join('');
    expect((text.match(/(?<=npm run )[\w:-]+/g) ?? []).filter((name) => !(name in scripts))).toEqual([]);
  });

  test('has examples that parse', async () => {
    for (const { section, language, file, text } of page.blocks) {
      if (language === 'yaml') validateFlow(text);
      else if (language === 'json') JSON.parse(text);
      // The test of the package runs the one program.
      else if (language === 'js') expect(file).toBe('summary.mjs');
      // These quote the source, and so cannot outlive it.
      else if (language === 'ts') expect(runnerHolds(text), `the code in ${section}`).toBe(true);
      // Airflow's tests load these.
      else if (language === 'python') expect(section).toMatch(/^docs\/airflow\.md#/);
      else expect(['sh', 'text'], `the language of a block in ${section}`).toContain(language);
      if (language === 'text')
        expect(text, `a command in ${section} needs a block of sh`).not.toMatch(/^\W*rowferry /m);
    }
    for (const call of page.calls()) await (call.args[0] === 'flow' ? parseFlowCall : parseJobCall)(call, page);
  });
});
