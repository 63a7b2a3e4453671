import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { parse } from 'yaml';
import { DATA, type Fields } from './flows.js';

const FILES = { '2': 'kestra-ee-openapi-2.0.0-SNAPSHOT.yml', '1.3': 'kestra-ee-openapi-1.3.26.yml' };

export type Version = keyof typeof FILES;
export const VERSIONS = Object.keys(FILES) as Version[];

interface Operation {
  operationId: string;
  parameters?: { name: string; in: string; required?: boolean }[];
  requestBody?: { required?: boolean; content: Fields };
}

/** Kestra's description of its API. */
export class OpenApi {
  private static readonly loaded = new Map<Version, OpenApi>();
  private readonly paths: Record<string, Record<string, Operation>>;

  private constructor(version: Version) {
    this.paths = parse(readFileSync(join(DATA!, 'kestra', FILES[version]), 'utf8')).paths;
  }

  static of(version: Version): OpenApi {
    if (!this.loaded.has(version)) this.loaded.set(version, new OpenApi(version));
    return this.loaded.get(version)!;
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
    for (const name of searchParams.keys())
      expect(query.map((parameter) => parameter.name)).toContain(name.split('[')[0]);
    for (const { name, required } of query) if (required) expect([...searchParams.keys()]).toContain(name);
    if (contentType || requestBody?.required)
      expect(Object.keys(requestBody!.content)).toContain(contentType?.split(';')[0]);
    return operationId;
  }
}
