import { type Command, InvalidArgumentError } from 'commander';
import { choiceOption } from './options.js';
import { OPERATORS } from '../airflow/options.js';

function pythonName(typed: string): string {
  if (/^(?!\d)\w+(\.(?!\d)\w+)+$/.test(typed)) return typed;
  throw new InvalidArgumentError('Give a module and a function in it, such as alerts.page');
}

export function withAirflowOptions(command: Command): Command {
  return command
    .addOption(choiceOption('--operator <kind>', "where Airflow runs rowferry's tasks", OPERATORS))
    .option('--docker-conn-id <id>', "Airflow's Connection with the login for the images' registry")
    .option('--kubernetes-conn-id <id>', "Airflow's Connection to the cluster for the pods")
    .option('--pool <name>', "the pool of the DAG's tasks")
    .option('--queue <name>', "the queue of the DAG's tasks")
    .option('--owner <name>', "the owner of the DAG's tasks")
    .option('--on-failure <module.function>', 'what Airflow calls after a DAG run has failed', pythonName)
    .option('--on-success <module.function>', 'what Airflow calls after a DAG run has succeeded', pythonName);
}
