import { CATALOG } from '../catalog/index.js';
import { jobProperties } from './job-schema.js';
import { CORE_TASKS, type FieldType, FLOW, JOB_TASKS, SCHEDULE, SCHEDULE_TYPE, type Shape, TASK } from './shapes.js';

type Schema = Record<string, unknown>;

const SCALAR = ['string', 'number', 'boolean'];
const A_TASK = { $ref: '#/definitions/task' };

/** Quoted numbers, any letter case and expressions are all valid, so the schema suggests more than it demands. */
const PLAIN_TYPES: Record<Extract<FieldType, string>, Schema> = {
  text: { type: SCALAR },
  count: { type: ['integer', 'string'] },
  number: { type: ['number', 'string'] },
  switch: { type: ['boolean', 'string'] },
  duration: { type: 'string', pattern: '^[Pp]', examples: ['PT30S', 'PT1H'] },
  texts: { type: ['array', 'string'], items: { type: SCALAR } },
  map: { type: ['object', 'string'] },
  tasks: { type: 'array', items: A_TASK },
  any: {},
};

function typeSchema(type: FieldType): Schema {
  if (typeof type === 'string') return PLAIN_TYPES[type];
  if ('shape' in type) return shapeSchema(type.shape);
  if ('listOf' in type)
    return { type: 'array', items: shapeSchema(type.listOf, 'task' in type.listOf ? { task: A_TASK } : {}) };
  return 'oneOf' in type ? { type: 'string', examples: type.oneOf } : { type: SCALAR, pattern: type.pattern.source };
}

/** Plugin defaults may supply any property of a task, so only its id and type are required. */
function shapeSchema(shape: Shape, extra: Schema = {}): Schema {
  const fields = Object.entries(shape);
  const required =
    'runIf' in shape ? ['id', 'type'] : fields.filter(([, field]) => field.required).map(([name]) => name);
  const properties = Object.fromEntries(fields.map(([name, { type }]) => [name, typeSchema(type)]));
  return { type: 'object', properties: { ...properties, ...extra }, required, additionalProperties: false };
}

const whenType = (type: string, then: Schema): Schema => ({
  if: { properties: { type: { const: type } }, required: ['type'] },
  then,
});

export function flowJsonSchema(): Schema {
  const types = [
    ...CATALOG.map((job) => whenType(`rowferry.${job.name}`, shapeSchema(TASK, jobProperties(job)))),
    ...Object.entries(CORE_TASKS).map(([type, { shape, partial = false }]) =>
      whenType(type, { ...shapeSchema({ ...TASK, ...shape }), additionalProperties: partial }),
    ),
    {
      if: { properties: { type: { type: 'string', pattern: '^rowferry\\.' } } },
      then: { properties: { type: { enum: [...JOB_TASKS.keys()] } } },
    },
  ];
  const typed = (examples: string[], allOf: Schema[]): Schema => ({
    type: 'object',
    properties: { type: { type: 'string', examples } },
    required: ['id', 'type'],
    allOf,
  });
  const triggers = { type: 'array', items: typed([SCHEDULE_TYPE], [whenType(SCHEDULE_TYPE, shapeSchema(SCHEDULE))]) };
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'rowferry flow',
    ...shapeSchema(FLOW, { triggers }),
    definitions: { task: typed([...JOB_TASKS.keys(), ...Object.keys(CORE_TASKS)], types) },
  };
}
