import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { expect } from 'vitest';
import { parse } from 'yaml';
import { DATA, type Fields } from './flows.js';

const FILES = { '2': 'kestra-ee-openapi-2.0.0-SNAPSHOT.yml', '1.3': 'kestra-ee-openapi-1.3.26.yml' };

export type Version = keyof typeof FILES;
export const VERSIONS = Object.keys(FILES) as Version[];

interface Schema {
  $ref?: string;
  allOf?: Schema[];
  properties?: Fields;
}

interface Operation {
  operationId: string;
  parameters?: { name: string; in: string; required?: boolean }[];
  requestBody?: { required?: boolean; content: Fields };
}

/** Kestra's description of its API. It knows the fields that all flows and tasks have, and no plugin's. */
export class OpenApi {
  private static readonly loaded = new Map<Version, OpenApi>();
  private readonly ajv = new Ajv({ strict: false, validateFormats: false, validateSchema: false, allErrors: true });
  private readonly paths: Record<string, Record<string, Operation>>;
  private readonly schemas: Record<string, Schema>;

  private constructor(version: Version) {
    const { paths, components } = parse(readFileSync(join(DATA!, 'kestra', FILES[version]), 'utf8'));
    this.paths = paths;
    this.schemas = components.schemas;
    // These describe Java objects, which a flow's YAML writes as plain values. Two keywords are OpenAPI's own.
    const loose = JSON.stringify(components, (key, value) =>
      /^Property_/.test(key) || key === 'variables'
        ? {}
        : ['nullable', 'exclusiveMinimum'].includes(key)
          ? undefined
          : value,
    );
    this.ajv.addSchema({ components: JSON.parse(loose) }, 'api');
  }

  static of(version: Version): OpenApi {
    if (!this.loaded.has(version)) this.loaded.set(version, new OpenApi(version));
    return this.loaded.get(version)!;
  }

  fieldsOf(name: string): string[] {
    const within = ({ $ref, allOf = [], properties = {} }: Schema): string[] =>
      $ref ? this.fieldsOf($ref.split('/').at(-1)!) : [...Object.keys(properties), ...allOf.flatMap(within)];
    return within(this.schemas[name]);
  }

  /** `own` are the fields that its plugin adds. */
  expectValid(name: string, value: Fields, own: string[] = []): void {
    const validate = this.ajv.getSchema(`api#/components/schemas/${name}`)!;
    // The server fills these in.
    const defaulted = ['deleted', 'disabled', 'draft', 'when', 'behavior'];
    const errors = validate(value) ? [] : validate.errors!;
    expect(errors.filter(({ params }) => !defaulted.includes(params.missingProperty))).toEqual([]);
    expect(Object.keys(value).filter((field) => ![...this.fieldsOf(name), ...own].includes(field))).toEqual([]);
  }

  /** Checks a request's path, query and type of body, and gives the name of its operation. */
  operationOf(method: string, address: string, contentType?: string): string {
    const { pathname, searchParams } = new URL(address, 'http://127.0.0.1');
    const [template] = Object.keys(this.paths)
      .filter((path) => new RegExp(`^${path.replace(/\{\w+\}/g, '[^/]+')}$`).test(pathname))
      .filter((path) => method.toLowerCase() in this.paths[path])
      .sort((a, b) => a.split('{').length - b.split('{').length);
    expect(template, `${method} ${pathname}`).toBeDefined();
    const { operationId, parameters = [], requestBody } = this.paths[template][method.toLowerCase()];
    const query = parameters.filter((parameter) => parameter.in === 'query');
    for (const name of searchParams.keys()) expect(query.map((parameter) => parameter.name)).toContain(name);
    for (const { name, required } of query) if (required) expect([...searchParams.keys()]).toContain(name);
    if (contentType || requestBody?.required)
      expect(Object.keys(requestBody!.content)).toContain(contentType?.split(';')[0]);
    return operationId;
  }
}
