import { parse as parseKeyValues } from '@tediousjs/connection-string';
import { Failure } from '../errors.js';
import { bareDatabaseProblem } from '../job/index.js';

type Setting =
  | 'host'
  | 'port'
  | 'database'
  | 'user'
  | 'password'
  | 'tlsMode'
  /** This asks for TLS or for none without naming a mode. It is `on`, `off` or `verify`. */
  | 'tlsSwitch'
  | 'encrypt'
  | 'trustCertificate'
  | 'ca'
  | 'crl'
  | 'cert'
  | 'key'
  | 'passphrase'
  | 'searchPath'
  | 'options'
  | 'scheme'
  | 'location';

/** `extras` are the settings that only one engine knows. */
export type Settings = Partial<Record<Setting, string>> & { extras?: Record<string, string> };

export interface Parameter {
  name: string;
  value: string;
  /** Its value was quoted or percent-encoded, so an equals sign in it is meant. */
  escaped?: boolean;
  /** Its name may be a piece of a password that was not quoted or encoded. */
  doubtful?: boolean;
}

/** An address that has been taken apart. What its parameters mean depends on the engine. */
export interface Address {
  /** The parts of a URL that come before its parameters. */
  parts: Settings;
  parameters: Parameter[];
  /** The address is an ADO.NET string, in which the server can be more than a host's name. */
  isAdoNet?: boolean;
}

export const SECRET_NAME = /pass(word|wd|phrase|$)|pwd|psw|token|secret|api.?key/i;

/** Its message says what is wrong without quoting the address. */
class Mistyped extends Error {}

/** Reads `host`, `host:port`, `host,port`, `[::1]:port`, a bare IPv6 address or a socket's path. */
export function splitServer(server: string): Settings {
  const parts =
    /^(?:\[(.+)\]|([^:,/]+))[:,]\s*([^:,]*)$/.exec(server.trim()) ?? /^()(.+),\s*(\d+)$/.exec(server.trim());
  return parts
    ? { host: parts[1] || parts[2].trim(), port: parts[3] }
    : { host: server.trim().replace(/^\[|\]$/g, '') };
}

/**
 * A password that holds the separator runs on into what looks like more parameters, so those are marked as doubtful.
 */
export function doubtingAfterSecrets(parameters: Parameter[]): Parameter[] {
  const first = parameters.findIndex(
    ({ name, value, escaped }) => !escaped && [name, value].some((text) => SECRET_NAME.test(text)),
  );
  return parameters.map((parameter, i) => (first >= 0 && i > first ? { ...parameter, doubtful: true } : parameter));
}

export function parseQuery(query: string): Parameter[] {
  const pieces = query.split('&').filter(Boolean);
  // An @ here may be the one that was meant to end a password.
  const lastAt = pieces.findLastIndex((piece) => piece.includes('@'));
  const parameters = pieces.map((piece, i): Parameter => {
    const [[name, value]] = new URLSearchParams(`&${piece}`);
    const escaped = value.includes('=') && piece.split('=').length === 2;
    return { name, value, escaped, doubtful: i <= lastAt || !piece.includes('=') };
  });
  return doubtingAfterSecrets(parameters);
}

function parseUrl(text: string): Address {
  if (/^[^/]*\/\/([^/?]*@)?[^/?@]*,[^/?@]*(\/[^@]*)?$/.test(text))
    throw new Mistyped('It has a comma among its host and port. Give one host, as host:port.');
  // A socket URL has a user and no host, which the URL standard does not allow.
  const withHost = text.replace(/^([\w+]+:\/\/[^/]*@)\//, '$1localhost/');
  // The standard allows no underscore in a scheme either.
  const url = new URL(withHost.replace(/^[^:]+/, 'database'));
  // A raw #, ? or / in a password ends the address early, and would send part of the password into the log.
  if (url.hash || url.pathname.includes('@') || (url.pathname === '' && url.search.includes('@'))) {
    throw new Error('unencoded password');
  }
  if (url.pathname.includes('=') || /^[^/]*\/\/[^:/]*=[^/]*@/.test(text)) {
    throw new Mistyped(
      'Its user or database holds an equals sign. Put ? before the first parameter and & between the others, or write the sign as %3D.',
    );
  }
  const parts = {
    host: withHost === text ? url.hostname.replace(/^\[|\]$/g, '') : '',
    port: url.port,
    user: url.username,
    password: url.password,
    database: url.pathname.slice(1),
  };
  const decoded = Object.entries(parts).flatMap(([key, value]) => (value ? [[key, decodeURIComponent(value)]] : []));
  return {
    parts: { scheme: text.split(':', 1)[0].toLowerCase(), ...(Object.fromEntries(decoded) as Settings) },
    parameters: parseQuery(url.search.slice(1)),
  };
}

const LIBPQ_PAIR = String.raw`(\w+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|((?:[^\s'\\]|\\.)+))`;
/** In a libpq string, the first value is followed by a space and another key. ADO.NET has a semicolon there. */
const LIBPQ = /^\s*\w+\s*=\s*('[^']*'|[^\s;]+)\s+\w+\s*=/;

function parseLibpq(text: string): Address {
  const pairs = new RegExp(LIBPQ_PAIR, 'g');
  if (text.replace(pairs, '').trim() !== '') throw new Error('stray text');
  const parameters = [...text.matchAll(pairs)].map(([, name, quoted, bare]): Parameter => {
    if (/;\w+=/.test(bare ?? ''))
      throw new Mistyped('It separates some settings by spaces and others by semicolons. Use one of the two.');
    return { name, value: (quoted ?? bare).replace(/\\(.)/g, '$1'), escaped: quoted !== undefined };
  });
  return { parts: {}, parameters: doubtingAfterSecrets(parameters) };
}

/**
 * The parser drops words without a value at the end of its text. If a setting follows, it reads them into that
 * setting's name, so we append one.
 */
const LAST = '\0';

function parseAdoNet(text: string): Address {
  const pairs = [...parseKeyValues(`${text};${LAST}=1`).entries()];
  if (pairs.pop()?.[0] !== LAST || pairs.length === 0 || pairs.some(([key]) => key.includes(';')))
    throw new Error('stray text');
  const lowered = text.toLowerCase();
  const parameters = pairs.map(([key, value]): Parameter => {
    const at = lowered.search(new RegExp(String.raw`(?<=(^|;)\s*)${key.replace(/\W/g, '\\$&')}\s*=`));
    const escaped = /^\s*=\s*["'{]/.test(lowered.slice(at + key.length));
    return { name: at < 0 ? key : text.slice(at, at + key.length), value, escaped };
  });
  const uri = parameters.find(({ name }) => name.toLowerCase() === 'uri');
  const others = doubtingAfterSecrets(parameters.filter((parameter) => parameter !== uri));
  if (!uri) return { parts: {}, parameters: others, isAdoNet: true };
  const inUrl = parseUrl(uri.value);
  return { ...inUrl, parameters: [...inUrl.parameters, ...others] };
}

/**
 * Reads a URL, an ADO.NET or libpq string, or ADBC's `uri=URL;key=value`. No error quotes the text, since it may hold a
 * password.
 */
export function parseConnectionString(text: string, flag: string): Address {
  const isUrl = /^\s*[\w+]+:\/\//.test(text);
  try {
    if (isUrl) return parseUrl(text.trim());
    if (!/^\s*[\w .-]+=/.test(text.replace(/^[\s;]+/, ''))) throw new Error('no settings');
    return LIBPQ.test(text) ? parseLibpq(text) : parseAdoNet(text);
  } catch (error) {
    if (error instanceof Mistyped) throw new Failure('CONFIGURATION', `${flag} cannot be read. ${error.message}`);
    const bare = bareDatabaseProblem(text, flag);
    if (bare) throw new Failure('USAGE', bare);
    if (/^\s*jdbc:/i.test(text))
      throw new Failure('CONFIGURATION', `${flag} is a JDBC address. Write it as scheme://user@host:port/database.`);
    const advice = isUrl
      ? 'Write it as scheme://user:password@host:port/database, with @ : / ? # % in the password percent-encoded.'
      : 'Write it as a URL such as postgres://user@host/database, or as Key=value pairs separated by semicolons.';
    throw new Failure('CONFIGURATION', `${flag} cannot be read. ${advice}`);
  }
}
