import { Command, Option } from 'commander';
import type { Log } from '../../runner/log/index.js';
import { flowJsonSchema } from '../flow/json-schema.js';
import { deploy, type DeployOptions } from '../kestra/deploy.js';
import { compile, loadFlowToCompile, validate } from './actions.js';
import { withAirflowOptions } from './airflow-options.js';
import { refuseIgnoredFlags } from './compile-flags.js';
import { type HistoryOptions, showHistory } from './history.js';
import {
  choiceOption,
  inputsFrom,
  isoTime,
  kestraVersionOption,
  withContainerOptions,
  withHistoryOptions,
  withInputOption,
  withRunOptions,
} from './options.js';
import { run, type RunCommandOptions, schedule } from './run.js';

const NATIVE = "use the task types of rowferry's Kestra plugin";

type Typed<Options> = Omit<Options, 'inputs'> & { input?: string[] };

const EXAMPLES = `
Examples:
  rowferry flow run flows/nightly.yaml --secrets-file .env --report run.html
  rowferry flow run flows/many-tables.yaml --executor docker --network host
  rowferry flow history flows/nightly.yaml last
  rowferry flow compile flows/nightly.yaml --to airflow > dags/nightly.py
  rowferry flow deploy flows/nightly.yaml --url http://localhost:8080 --execute`;

export function flowCommand(log: Log, stop: AbortSignal): Command {
  const flow = new Command('rowferry flow')
    .exitOverride()
    .configureOutput({ outputError() {} })
    .addHelpText('after', EXAMPLES)
    .hook('preAction', (_, action) => {
      const { logformat: logFormat } = action.opts<{ logformat?: 'text' | 'json' }>();
      if (logFormat) log.configure({ logLevel: 'information', logFormat });
    });
  const withInputs = <Options>(options: Typed<Options>): Options =>
    ({ ...options, inputs: inputsFrom(options.input) }) as Options;

  withRunOptions(
    flow
      .command('run <flow.yaml>')
      .description('run a flow once')
      .option('--trigger-date <time>', 'the trigger.date of a scheduled run to redo', isoTime),
  ).action(async (file: string, options: Typed<RunCommandOptions>) => run(file, withInputs(options), log, stop));
  withRunOptions(
    flow.command('schedule <flow.yaml>').description('run a flow at its Schedule triggers, until stopped'),
  ).action(async (file: string, options: Typed<RunCommandOptions>) => schedule(file, withInputs(options), log, stop));
  withHistoryOptions(
    flow
      .command('history <flow.yaml> [run]')
      .description('list the runs of a flow, or show one by the start of its id, or as "last"'),
  ).action((file: string, wanted: string | undefined, options: HistoryOptions) =>
    showHistory(file, wanted, options, log),
  );
  flow
    .command('validate <flow.yaml...>')
    .description('check flows without running them')
    .action((files: string[]) => validate(files, log));
  const compiling = flow.command('compile <flow.yaml>').description('print a flow for Kestra, or a DAG for Airflow');
  withContainerOptions(compiling)
    .addOption(
      choiceOption('--to <orchestrator>', 'what to compile for', ['kestra', 'airflow'], false).makeOptionMandatory(),
    )
    .addOption(kestraVersionOption("Kestra's version", true))
    .option('--native', NATIVE)
    .action(async (file: string, options: Parameters<typeof compile>[1]) => {
      refuseIgnoredFlags(compiling);
      process.stdout.write(compile(await loadFlowToCompile(file, log), options));
    });
  withAirflowOptions(compiling);
  withInputOption(
    withContainerOptions(flow.command('deploy <flow.yaml>').description('create or update a flow in Kestra')),
  )
    .addOption(new Option('--url <url>', "Kestra's address").env('KESTRA_URL').default('http://localhost:8080'))
    .option('--tenant <name>', "Kestra's tenant", 'main')
    .addOption(kestraVersionOption("instead of the server's own version", false))
    .option('--native', NATIVE)
    .option('--execute', 'run it, follow its log, and exit with its state')
    .action(async (file: string, options: Typed<DeployOptions>) =>
      deploy(await loadFlowToCompile(file, log), withInputs(options), log, stop),
    );
  flow
    .command('schema')
    .description('print the JSON Schema of flows, for editors')
    .action(() => void process.stdout.write(`${JSON.stringify(flowJsonSchema(), null, 2)}\n`));
  return flow;
}
