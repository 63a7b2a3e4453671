import type { ValueType } from '../../runner/job/index.js';
import { type JobDescription, patternOf, type Property } from '../catalog/index.js';

type Schema = Record<string, unknown>;

/** A key without a value counts as unset. */
const SCALAR = ['string', 'number', 'boolean', 'null'];

function valueSchema(type: ValueType, entry: () => Schema): Schema {
  const pattern = patternOf(type);
  const spelled = { type: ['string', 'null'], pattern };
  switch (type.kind) {
    case 'text':
      return { type: SCALAR };
    case 'number':
    case 'quantity':
      return { type: ['number', 'string', 'null'] };
    case 'wholeNumber':
      return { type: ['integer', 'string', 'null'], pattern, minimum: type.least, maximum: type.most };
    case 'switch':
      return { anyOf: [{ type: 'boolean' }, { enum: [0, 1] }, spelled] };
    case 'enum':
      return { anyOf: [{ enum: type.words }, spelled] };
    case 'list':
      return { type: ['array', ...SCALAR], items: { type: SCALAR } };
    case 'tables':
      return { type: ['array', ...SCALAR], items: { anyOf: [{ type: SCALAR }, entry()] } };
  }
}

function propertiesSchema(properties: Property[], entry: () => Schema): Schema {
  const described = properties.flatMap(({ name, otherNames, type, description, default: value }) => {
    const schema = { description, default: value, ...valueSchema(type, entry) };
    return [name, ...otherNames].map((key): [string, Schema] => [key, schema]);
  });
  return Object.fromEntries(described);
}

/** The JSON Schema of each property of a job's task. On a task, `logLevel` is Kestra's own property. */
export function jobProperties({ properties, tableProperties }: JobDescription): Schema {
  const entry = (): Schema => ({
    type: 'object',
    properties: { name: { type: ['string', 'number'] }, ...propertiesSchema(tableProperties, entry) },
    required: ['name'],
    additionalProperties: false,
  });
  return propertiesSchema(
    properties.filter(({ name }) => name !== 'logLevel'),
    entry,
  );
}
