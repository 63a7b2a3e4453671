import { parse as parseKeyValues } from '@tediousjs/connection-string';
import { Failure } from '../errors.js';
import { bareDatabaseProblem } from '../job/files.js';

/** Each setting with its spellings in libpq and the .NET drivers, less spaces, hyphens and underscores. */
const SPELLINGS = {
  host: ['host', 'server', 'datasource', 'address', 'addr', 'socket', 'socketpath', 'unixsocket'],
  port: ['port'],
  database: ['database', 'dbname', 'db', 'initialcatalog', 'databasename'],
  user: ['user', 'username', 'userid', 'uid'],
  password: ['password', 'pwd', 'psw'],
  tlsMode: ['sslmode', 'ssl'],
  encrypt: ['encrypt'],
  trustCertificate: ['trustservercertificate'],
  ca: ['sslrootcert', 'rootcertificate', 'sslca', 'cacertificatefile'],
  cert: ['sslcert', 'sslcertificate', 'certificatefile'],
  key: ['sslkey'],
  passphrase: ['sslpassword', 'certificatepassword'],
  searchPath: ['searchpath', 'currentschema'],
  options: ['options'],
};

export type Setting = keyof typeof SPELLINGS;

/** `server` is an address that the engine has yet to take apart. `extras` are the settings not listed above. */
export type Settings = Partial<Record<Setting | 'scheme' | 'server' | 'location', string>> & {
  extras?: Record<string, string>;
};

function knownSettings(entries: Iterable<[string, string]>): Settings {
  const settings: Settings = {};
  for (const [key, value] of entries) {
    const spelling = key.toLowerCase().replace(/[\s_-]/g, '');
    const setting = (Object.keys(SPELLINGS) as Setting[]).find((name) => SPELLINGS[name].includes(spelling));
    if (value === '') continue;
    if (setting) settings[setting] = value;
    else settings.extras = { ...settings.extras, [spelling]: value };
  }
  return settings;
}

/** `host`, `host:port`, `host,port`, `[::1]:port`, a bare IPv6 address or a socket's path. */
export function splitServer(server: string): Settings {
  const parts =
    /^(?:\[(.+)\]|([^:,/]+))[:,]\s*([^:,]*)$/.exec(server.trim()) ?? /^()(.+),\s*(\d+)$/.exec(server.trim());
  return parts
    ? { host: parts[1] || parts[2].trim(), port: parts[3] }
    : { host: server.trim().replace(/^\[|\]$/g, '') };
}

function parseUrl(text: string): Settings {
  // A socket URL has a user and no host, which the URL standard does not allow.
  const hostless = text.replace(/^(\w+:\/\/[^/]*@)\//, '$1localhost/');
  const url = new URL(hostless);
  // A raw #, ? or / in a password ends the address early, and would send part of the password into the log.
  if (url.hash || url.pathname.includes('@') || (url.pathname === '' && url.search.includes('@'))) {
    throw new Error('unencoded password');
  }
  const parts = {
    host: url.hostname.replace(/^\[|\]$/g, ''),
    port: url.port,
    user: url.username,
    password: url.password,
    database: url.pathname.slice(1),
  };
  const decoded = Object.entries(parts).map(([key, value]): [string, string] => [key, decodeURIComponent(value)]);
  return { scheme: url.protocol.slice(0, -1), ...knownSettings([...decoded, ...url.searchParams]) };
}

const LIBPQ_PAIR = String.raw`(\w+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|((?:[^\s'\\]|\\.)+))`;
/** Its first value is followed by a space and another key, where ADO.NET has a semicolon. */
const LIBPQ = /^\s*\w+\s*=\s*('[^']*'|[^\s;]+)\s+\w+\s*=/;

function parseLibpq(text: string): Settings {
  const pairs = new RegExp(LIBPQ_PAIR, 'g');
  if (text.replace(pairs, '').trim() !== '') throw new Error('stray text');
  return knownSettings(
    [...text.matchAll(pairs)].map(([, key, quoted, bare]) => [key, (quoted ?? bare).replace(/\\(.)/g, '$1')]),
  );
}

/** Reads a URL, an ADO.NET or libpq string, or ADBC's `uri=URL;key=value`. An error never quotes it: it may hold a password. */
export function parseConnectionString(text: string, flag: string): Settings {
  const isUrl = /^\s*[\w+]+:\/\//.test(text);
  try {
    if (isUrl) return parseUrl(text.trim());
    if (LIBPQ.test(text)) return parseLibpq(text);
    const pairs = parseKeyValues(text);
    const uri = pairs.get('uri');
    const settings = knownSettings([...pairs.entries()].filter(([key]) => key !== 'uri'));
    if (uri !== undefined) {
      const inUrl = parseUrl(uri);
      return { ...inUrl, ...settings, extras: { ...inUrl.extras, ...settings.extras } };
    }
    if (Object.keys(settings).every((name) => name === 'extras')) throw new Error('no settings');
    return { ...settings, host: undefined, server: settings.host };
  } catch {
    const bare = bareDatabaseProblem(text, flag);
    if (bare) throw new Failure(bare, 'usage');
    if (/^\s*jdbc:/i.test(text))
      throw new Failure(`${flag} is a JDBC address. Write it as scheme://user@host:port/database.`, 'configuration');
    const advice = isUrl
      ? 'Write it as scheme://user:password@host:port/database, with @ : / ? # % in the password percent-encoded.'
      : 'Write it as a URL such as postgres://user@host/database, or as Key=value pairs separated by semicolons.';
    throw new Failure(`${flag} cannot be read. ${advice}`, 'configuration');
  }
}
