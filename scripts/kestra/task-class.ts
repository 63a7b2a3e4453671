import { stringify } from 'yaml';
import type { Example, JobDescription, Output, Property } from '../../plugin/catalog/index.js';
import { variableOf } from '../../runner/job/fields.js';
import { METRICS, SHARD_METRICS } from '../../runner/log/metrics.js';
import { annotation, block, field, literal, sourceFile } from './java-text.js';
import { describedField, enumsOf, settingField } from './setting-field.js';

const IMPORTS = [
  ...['JsonAlias', 'JsonInclude'].map((name) => `com.fasterxml.jackson.annotation.${name}`),
  ...['Example', 'Metric', 'Plugin', 'PluginProperty'].map((name) => `io.kestra.core.models.annotations.${name}`),
  'io.kestra.core.models.tasks.RunnableTask',
  'io.kestra.core.runners.RunContext',
  'io.swagger.v3.oas.annotations.media.Schema',
  'java.util.List',
  'java.util.Map',
];

const ownProperty = (name: string, type: Property['type'], description: string): Property => ({
  ...{ name, type, description },
  ...{ otherNames: [], variable: variableOf(name), secret: false },
});

/** With these, each step of a sharded load can be a task of its own, on any worker. */
const STEP_PROPERTIES = [
  ownProperty(
    'step',
    { kind: 'enum', words: ['plan', 'load', 'publish'], synonyms: [] },
    'Run only this step of a sharded load. Give all its steps the same settings and `runId` (default: all steps).',
  ),
  ownProperty('shard', { kind: 'wholeNumber', least: 0 }, 'The shard that the step `load` loads, from 0.'),
];

const hasShards = ({ properties }: JobDescription): boolean => properties.some(({ name }) => name === 'shards');

function example(kind: string, { title, id, properties }: Example): string {
  const flow = { id, namespace: 'company.data', tasks: [{ id, type: `io.rowferry.${kind}`, ...properties }] };
  return annotation('Example', {
    title: literal(title),
    full: 'true',
    code: literal(stringify(flow, { lineWidth: 0 })),
  });
}

function metrics(job: JobDescription): string[] {
  const ofShards = hasShards(job) ? SHARD_METRICS : [];
  return [...METRICS, ...ofShards].flatMap((metric) => {
    const output = job.outputs.find(({ name }) => name === metric.output);
    const description = `The output ${metric.output}${ofShards.includes(metric) ? ' of one shard' : ''}.`;
    const elements = { name: literal(metric.name), type: literal(metric.type), description: literal(description) };
    return output ? annotation('Metric', elements) : [];
  });
}

function outputField({ name, type, description }: Output): string {
  const schema = annotation('Schema', {
    title: literal(description),
    allowableValues: type.kind === 'enum' && type.words.map(literal),
  });
  const types = { text: 'String', enum: 'String', wholeNumber: 'Long', list: 'List<String>' };
  if (type.kind !== 'mapping') return field(types[type.kind], name, [schema]);
  const withNulls = '@JsonInclude(value = JsonInclude.Include.NON_NULL, content = JsonInclude.Include.ALWAYS)';
  return field(`Map<String, ${types[type.values]}>`, name, [schema, withNulls]);
}

function defaults(kind: string, properties: Property[]): string {
  const set = properties.flatMap(({ name, default: value }) =>
    value === undefined ? [] : `task.${name} = ${literal(value)};`,
  );
  const body = [`${kind} task = new ${kind}();`, ...set, 'return new Defaults<>(task);'];
  return block(`public static Defaults<${kind}> builder()`, [body.join('\n')]);
}

/** The Java source of a job's task type. */
export function taskClass(job: JobDescription): string {
  const { name, command, title, tableProperties, outputs, examples } = job;
  // Every task of Kestra's has a logLevel already.
  const offered = job.properties.filter((property) => property.name !== 'logLevel');
  const properties = [...offered, ...(hasShards(job) ? STEP_PROPERTIES : [])];
  const entry = [ownProperty('name', { kind: 'text' }, "The table's name, or a pattern."), ...tableProperties];
  const head = [
    annotation('Schema', { title: literal(title) }),
    annotation('Plugin', { examples: examples.map((one) => example(name, one)), metrics: metrics(job) }),
    `public class ${name} extends RunnerTask implements RunnableTask<${name}.Output>`,
  ];
  const members = [
    ...properties.map((property) => settingField(property, job)),
    defaults(name, properties),
    block('@Override\npublic Output run(RunContext context) throws Exception', [
      `return execute(context, ${literal(command)}, Output::new);`,
    ]),
    ...enumsOf(properties),
    ...(tableProperties.length > 0
      ? [
          block(
            'public static class TableEntry',
            entry.map((own) => describedField(own)),
          ),
        ]
      : []),
    block('public static class Vars', outputs.map(outputField)),
    block('public static class Output extends RunnerOutput<Vars>', [
      block('Output(Ending ending)', ['super(ending, Vars.class);']),
    ]),
  ];
  return sourceFile(IMPORTS, block(head.join('\n'), members));
}
