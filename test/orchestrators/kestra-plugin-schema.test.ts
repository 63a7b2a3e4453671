import { Ajv } from 'ajv';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { CATALOG } from '../../plugin/catalog/index.js';
import { pageOf } from '../docs/manual.js';
import type { Fields } from './support/flows.js';
import { kestraWithPlugin, NO_KESTRA } from './support/kestra-engine/index.js';
import { nativeFlow } from './support/native.js';

type Schema = Fields & { properties: Record<string, Schema>; $defs: Record<string, Schema> };

const task = (kind: string, fields: Fields) => ({ id: 't', type: `io.rowferry.${kind}`, ...fields });

const VALID: [string, Fields][] = [
  ['Transfer', { loadMode: 'upsert', degree: 4, verify: true, columns: ['a', 'b'], lockTimeout: '15m' }],
  ['Transfer', { loadMode: '{{ vars.x }}', degree: '{{ vars.x }}', verify: '{{ vars.x }}', columns: '{{ vars.x }}' }],
  ['Transfer', { tables: ['a', { name: 'b', loadMode: 'Merge', mergeKey: ['id'] }], emptyStrings: 'null' }],
  ['Export', { boolFormat: '1/0', decimalSeparator: ',' }],
  ['Replicate', { until: 'caught-up' }],
];

const WRONG_VALUES: [string, Fields, string][] = [
  ['Transfer', { loadMode: 'Truncat' }, 'takes one of Append, Truncate, Create, Merge'],
  ['Transfer', { degree: 'many' }, 'takes a whole number'],
  ['Transfer', { verify: ['yes'] }, 'takes true or false'],
  ['Replicate', { until: 'done' }, 'takes one of caught-up'],
];

describe.skipIf(NO_KESTRA)("the native plugin, as Kestra's engine describes and checks it,", () => {
  test.for(CATALOG)('gives $name the enums, defaults, secret marks and outputs of its job', async (job) => {
    const kestra = await kestraWithPlugin();
    const schemas = (await kestra.taskSchemas(`io.rowferry.${job.name}`)) as Record<string, Schema>;
    for (const { name, type, default: value, secret, description } of job.properties) {
      if (name === 'logLevel') continue;
      const described = schemas.properties.properties[name];
      expect(described, name).toMatchObject({ title: description, $dynamic: true });
      expect([name, described.default, described.$secret ?? false]).toEqual([name, value, secret]);
      if (type.kind === 'enum' && type.words.every((word) => /^(?!null)\w+$/.test(word)))
        expect(JSON.stringify(described)).toContain(`"enum":${JSON.stringify(type.words)}`);
    }
    expect(Object.keys(schemas.outputs.properties).sort()).toEqual(['exitCode', 'outputFiles', 'vars']);
    const vars = schemas.outputs.$defs[`io.rowferry.${job.name}-Vars`].properties;
    expect(Object.keys(vars).sort()).toEqual(job.outputs.map(({ name }) => name).sort());
    expect(vars.totalRows.type).toBe('integer');

    const examples = schemas.properties.$examples as { code: string }[];
    expect(examples).toHaveLength(job.examples.length);
    for (const { code } of examples) {
      const { constraints, warnings = [] } = await kestra.validate(code);
      expect([constraints, warnings], code).toEqual([undefined, []]);
    }
  });

  test('takes the flows of its manual', async () => {
    const kestra = await kestraWithPlugin();
    const flows = pageOf('docs/kestra-plugin.md').blocks.filter(({ language }) => language === 'yaml');
    expect(flows).not.toEqual([]);
    for (const { text } of flows) expect((await kestra.validate(text)).constraints, text).toBeUndefined();
  });

  test('is refused when a flow is saved with a mistyped property or value', async () => {
    const kestra = await kestraWithPlugin();
    const complaint = async (kind: string, fields: Fields) =>
      (await kestra.validate(nativeFlow([task(kind, fields)]))).constraints;
    for (const [kind, fields] of VALID) expect(await complaint(kind, fields)).toBeUndefined();
    expect(await complaint('Migrate', { nJobs: 2 })).toBeUndefined();
    for (const [kind, fields, expected] of WRONG_VALUES) expect(await complaint(kind, fields)).toContain(expected);
    expect(await complaint('Transfer', { loadMod: 'Create' })).toContain('loadMod');
    expect(await complaint('Transfer', { tables: [{ name: 'a', wher: 'b' }] })).toContain('entries with a name');
  });

  test("is checked by the schema of Kestra's editor, which allows expressions everywhere", async () => {
    const { definitions } = await (await kestraWithPlugin()).flowSchema();
    const ajv = new Ajv({ strict: false, validateFormats: false, validateSchema: false, unicodeRegExp: false });
    ajv.addSchema({ definitions }, 'flow');
    const accepts = (kind: string, fields: Fields) =>
      ajv.validate(`flow#/definitions/io.rowferry.${kind}`, parse(nativeFlow([task(kind, fields)])).tasks[0]);
    for (const [kind, fields] of VALID) expect(accepts(kind, fields), JSON.stringify(ajv.errors)).toBe(true);
    for (const [kind, fields] of WRONG_VALUES) expect(accepts(kind, fields), JSON.stringify(fields)).toBe(false);
  });
});
