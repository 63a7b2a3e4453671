import { JOB_KINDS, JOB_TITLES, type JobCommand, TABLE_PROPERTIES } from '../../runner/job/index.js';
import { type Example, EXAMPLES } from './examples.js';
import { type Output, outputsOf } from './outputs.js';
import { describeProperties, type Property } from './properties.js';

export interface JobDescription {
  /** The last part of the task's type, such as `Transfer`. */
  name: string;
  /** The runner's command. */
  command: JobCommand;
  /** One sentence that says what the job does. */
  title: string;
  properties: Property[];
  /** What an entry of a `tables` property may set besides its `name`. It is empty for a job without such entries. */
  tableProperties: Property[];
  outputs: Output[];
  examples: Example[];
}

export const CATALOG: JobDescription[] = JOB_KINDS.map((kind) => {
  const { name, command } = kind;
  const properties = describeProperties(kind);
  const hasEntries = properties.some(({ type }) => type.kind === 'tables');
  return {
    name,
    command,
    title: JOB_TITLES[command],
    properties,
    tableProperties: properties.filter((property) => hasEntries && TABLE_PROPERTIES.includes(property.name)),
    outputs: outputsOf(command),
    examples: EXAMPLES[command],
  };
});
