import { Failure, messageOf, quoted, shorten } from '../../runner/errors.js';
import { asTyped } from '../../runner/job/index.js';
import { maskerOfParts } from '../../runner/log/index.js';
import type { Data } from '../flow/checker.js';
import type { HttpRequest } from '../flow/model.js';
import { render, renderDeep } from '../flow/render.js';
import { DEFAULT_CONTENT_TYPE, requestBody, requestUri } from '../flow/request.js';
import type { Attempt, Outcome } from './attempt.js';

/** Kestra has the same limit. */
const LARGEST_RESPONSE_BYTES = 19 * 2 ** 20;
const QUOTED_RESPONSE_LENGTH = 300;

/** A name whose value is a list is given once for each item. */
function pairsOf(data: Data = {}): [string, string][] {
  return Object.entries(data).flatMap(([name, value]) =>
    [value].flat().map((item) => [name, asTyped(item ?? '')] as [string, string]),
  );
}

function authorizationOf({ options }: HttpRequest): string | undefined {
  const { type, username = '', password = '', token = '' } = options?.auth ?? {};
  if (type === 'BASIC') return `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
  return type && `Bearer ${token}`;
}

/** The errors do not quote the address, since the path of a webhook is its secret. */
function addressOf(text: string, params: Data | undefined): URL {
  const address = URL.canParse(text) ? new URL(text) : undefined;
  if (!address || !['http:', 'https:'].includes(address.protocol))
    throw new Failure('CONFIGURATION', '"uri" is not an address that starts with http:// or https://.');
  if (address.username || address.password)
    throw new Failure(
      'CONFIGURATION',
      '"uri" holds a user or a password. Give them in options.auth, with type: BASIC.',
    );
  const query = new URLSearchParams(pairsOf(params)).toString();
  if (query) address.search += `${address.search && '&'}${query}`;
  return address;
}

/** The error does not quote the value, which may be a token. */
function headersOf(pairs: [string, string][]): Headers {
  const headers = new Headers();
  for (const [name, value] of pairs) {
    try {
      headers.append(name, value);
    } catch {
      const rule = 'Its name must be one word, and its value one line of Latin-1 text.';
      throw new Failure(
        'CONFIGURATION',
        `The header ${quoted(name)} cannot be sent. ${rule} Put other text in the body.`,
      );
    }
  }
  return headers;
}

async function textOf({ body }: Response): Promise<string> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of (body ?? []) as AsyncIterable<Uint8Array>) {
    if ((bytes += chunk.length) > LARGEST_RESPONSE_BYTES)
      throw new Failure('LIMIT_EXCEEDED', 'The response is larger than 19 MB. Download it with a shell command.');
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

export async function sendRequest(written: HttpRequest, { scope, log, stop }: Attempt): Promise<Outcome> {
  const request = renderDeep({ ...written, uri: '', body: undefined }, scope);
  const { method = 'GET', contentType = DEFAULT_CONTENT_TYPE, formData, options } = request;
  const address = addressOf(render(requestUri(written), scope), request.params);
  const authorization = authorizationOf(request);
  log.redactor.add(authorization?.replace(/^\w+ /, ''));
  const text = written.body === undefined ? undefined : render(requestBody(written), scope);
  const body = formData ? new URLSearchParams(pairsOf(formData)) : text;
  const headers = headersOf(pairsOf(request.headers));
  try {
    if (authorization) headers.set('authorization', authorization);
    if (!formData && !headers.has('content-type')) headers.set('content-type', contentType);
    const response = await fetch(address, { method, headers, body, signal: stop });
    const answer = await textOf(response);
    const line = `${method} to ${address.origin} got status ${response.status}`;
    if (response.status >= 400 && !options?.allowFailed) {
      // A server may quote the path that it does not know, or a part of the token that it refuses.
      const sent = [
        address.pathname,
        address.search,
        ...[...headers.values()].flatMap((value) => log.redactor.secretsIn(value)),
      ];
      const mask = maskerOfParts(
        log.redactor,
        sent.filter((part) => part !== '/'),
      );
      const quote = shorten(mask(answer.trim()), QUOTED_RESPONSE_LENGTH);
      throw new Failure('TASK_FAILED', `${line}${quote ? `: ${quote}` : '.'}`);
    }
    log.info(line);
    const received = Object.fromEntries([...response.headers].map(([name, value]) => [name, [value]]));
    return {
      vars: {},
      chunks: [],
      outputs: { code: response.status, body: answer, headers: received, uri: address.href },
    };
  } catch (error) {
    if (error instanceof Failure) throw error;
    const cause = messageOf((error as Error).cause ?? error)
      .trim()
      .replace(/\.$/, '');
    throw new Failure('CONNECTION_FAILED', `${method} to ${address.origin} failed: ${cause}.`, {}, { cause: error });
  }
}
