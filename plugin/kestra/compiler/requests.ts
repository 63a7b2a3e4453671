import type { Data } from '../../flow/checker.js';
import type { Template } from '../../flow/expression.js';
import type { HttpTask, Task } from '../../flow/model.js';
import { requestBody, requestUri } from '../../flow/request.js';
import { javaDuration } from './common-fields.js';
import { urlEncoded } from './expressions.js';
import type { Part } from './foreign-templates.js';
import { NATIVE } from './jobs.js';
import { secretsIn } from './secrets.js';
import { CORE, type Site } from './site.js';
import { dataParts, eachText, parsed, partsOf, renderedOnce, renderedTwice, whole, written } from './templates.js';
import type { Value } from './values.js';

const formEncoded = (text: string): string => new URLSearchParams({ '': text }).toString().slice(1);

function mapValues(data: Data | undefined, change: (items: unknown[]) => unknown): Data | undefined {
  return data && Object.fromEntries(Object.entries(data).map(([name, value]) => [name, change([value].flat())]));
}

/** Kestra would send `formData` in ISO 8859-1, and a list as Java writes it, so the form is written out as the body. */
function formBody(formData: Data, site: Site): string {
  const encoded = (part: Part): Part => {
    if (typeof part === 'string') return formEncoded(part);
    return 'tag' in part ? part : urlEncoded(part);
  };
  const pairs = Object.entries(formData).flatMap(([name, value]) =>
    [value].flat().map((item) => `${formEncoded(name)}=${written(dataParts(item, site).map(encoded))}`),
  );
  return pairs.join('&');
}

function template(text: string, parse: () => Template, site: Site, print?: (value: Value) => string): string {
  const known = parsed(parse);
  return known ? written(partsOf(known, site), print) : renderedOnce(text, site);
}

/** When Kestra adds `params`, it reads the query anew and takes a plus sign for itself. */
const withoutPlus = (value: Value): string =>
  value.code.endsWith('| urlencode') ? `${value.code} | replace({'+': '%20'})` : whole(value);

/** Kestra's Request stores its address among its outputs. The plugin has one that stores only the server. */
export function typeKeepingSecrets({ type, properties }: Task, { compilation }: Site): string {
  if (type !== `${CORE}.http.Request` || !compilation.options.native) return type;
  const { uri, params } = properties as Data;
  return secretsIn([uri, params], compilation.flow).length > 0 ? `${NATIVE}.Request` : type;
}

export function compileRequest({ properties: request, common }: HttpTask, site: Site): Data {
  const { uri, method, body, formData, params, options } = request;
  const contentType = formData ? 'application/x-www-form-urlencoded' : request.contentType;
  // Kestra refuses a `contentType` that has parameters, but takes it as a header.
  const isOwnHeader = Object.keys(request.headers ?? {}).some((name) => /^content-type$/i.test(name));
  const headers =
    contentType?.includes(';') && !isOwnHeader ? { ...request.headers, 'Content-Type': contentType } : request.headers;
  // Kestra's own timeout cannot interrupt a request that is waiting for its server.
  const limit = javaDuration(common.timeout);
  const timeout = limit && { connectTimeout: limit, readIdleTimeout: limit };
  return {
    uri: template(uri, () => requestUri(request), site, params && withoutPlus),
    method,
    params: mapValues(params, (items) => items.map((item) => renderedOnce(item, site))),
    headers: mapValues(headers, (items) => items.map((item) => renderedTwice(item, site)).join(', ')),
    contentType: contentType?.split(';')[0].trim(),
    body: formData ? formBody(formData, site) : body && template(body, () => requestBody(request), site),
    options: timeout ? { ...eachText(options, site), timeout } : eachText(options, site),
  };
}
