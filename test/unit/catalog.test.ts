import { Ajv } from 'ajv';
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { CATALOG, type Property } from '../../plugin/catalog/index.js';
import { FlowDocument } from '../../plugin/flow/document.js';
import { flowJsonSchema } from '../../plugin/flow/json-schema.js';
import { readFlow } from '../../plugin/flow/read-flow.js';
import { asTyped, fieldsOf, shownName } from '../../runner/job/fields.js';
import { JOB_KINDS } from '../../runner/job/kinds.js';

const flowWith = (kind: string, properties: object) => ({
  id: 'f',
  namespace: 'n',
  tasks: [{ id: 't', type: `rowferry.${kind}`, ...properties }],
});

const propertyOf = (kind: string, name: string): Property | undefined =>
  CATALOG.find((job) => job.name === kind)!.properties.find((property) => property.name === name);

const schemaAccepts = new Ajv({ allowUnionTypes: true, strictTypes: false }).compile(flowJsonSchema());

test.for<[string, string, Partial<Property>]>([
  ['Transfer', 'source', { type: { kind: 'text' }, secret: true, variable: 'ROWFERRY_SOURCE' }],
  ['Transfer', 'shards', { type: { kind: 'wholeNumber', least: 1, most: 1000 }, default: undefined }],
  ['Transfer', 'rejects', { file: 'output', secret: false }],
  ['Transfer', 'excludeTables', { type: { kind: 'list' }, description: 'Leave these out of `tables`.' }],
  ['Export', 'sourceTrusted', { type: { kind: 'switch' }, default: false, group: 'Source connection' }],
  ['Export', 'awsSecretAccessKey', { variable: 'AWS_SECRET_ACCESS_KEY', secret: true }],
  ['Migrate', 'concurrency', { otherNames: ['nJobs'], variable: 'ROWFERRY_CONCURRENCY' }],
  ['Migrate', 'loadMode', { type: { kind: 'enum', words: ['truncate', 'append'], synonyms: [] }, default: 'truncate' }],
  ['Query', 'fileInput', { file: 'input' }],
])('describes %s.%s', ([kind, name, expected]) => {
  expect(propertyOf(kind, name)).toMatchObject(expected);
});

test("offers neither another tool's idle flags nor what an executor sets", () => {
  expect(['license', 'logFormat'].map((name) => propertyOf('Transfer', name))).toEqual([undefined, undefined]);
});

describe.for(CATALOG)('$name', ({ name: kind, properties, examples }) => {
  test('has examples that are valid flows', () => {
    for (const example of examples) {
      const flow = flowWith(kind, example.properties);
      expect(() => readFlow(new FlowDocument('f.yaml', stringify(flow)))).not.toThrow();
      expect(schemaAccepts(flow)).toBe(true);
    }
  });

  test('has a JSON Schema that accepts every value that the runner does', () => {
    const { schema } = JOB_KINDS.find(({ name }) => name === kind)!;
    const general = [0, 1, -2, 1.5, 2024, true, false, '7', ' +7 ', 'YES', 'no', '15m', 'a,b', ['a', 1], ['round']];
    const refused = fieldsOf(schema).flatMap(([key, info]) => {
      const property = properties.find(({ name }) => name === shownName(key, info) && name !== 'logLevel');
      if (!property) return [];
      const { name, otherNames, type } = property;
      const words = type.kind === 'enum' ? [...type.words, ...type.synonyms] : [];
      // A flow refuses a list for a setting that takes one text, whatever the runner would make of it.
      const values = [...(words.length > 0 ? [] : general), ...words, ...words.map((word) => word.toUpperCase())]
        .filter((value) => !Array.isArray(value) || type.kind === 'list' || type.kind === 'tables')
        .filter((value) => schema.shape[key].safeParse(asTyped(value)).success);
      expect(values).toEqual(expect.arrayContaining(words));
      const settings = [...values, null, '{{ inputs.x }}', '{% if x %}1{% endif %}'].flatMap((value) =>
        [name, ...otherNames].map((spelling) => ({ [spelling]: value })),
      );
      return settings.filter((setting) => !schemaAccepts(flowWith(kind, setting)));
    });
    expect(refused).toEqual([]);
  });
});

test.for([
  { loadMode: 'Truncat' },
  { degree: 'many' },
  { degree: 1.5 },
  { shards: 0 },
  { verify: 'maybe' },
  { sourceTable: ['a'] },
  { tables: [{ name: 'a', loadMode: 'Apend' }] },
])('the JSON Schema refuses %j', (properties) => {
  expect(schemaAccepts(flowWith('Transfer', properties))).toBe(false);
});
