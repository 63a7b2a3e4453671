import { basename } from 'node:path';
import {
  keyOf,
  LOGIN_RULES,
  parseConnectionString,
  readParameters,
  ruleFor,
  type Settings,
  splitServer,
  TLS_RULES,
} from '../../connection/index.js';
import { Failure } from '../../errors.js';
import type { ConnectionFlags, Side } from '../../job/index.js';
import { attribute, installedDrivers, parseAttributes, readDataSource } from './settings.js';

/**
 * The products that have a profile, with their connection types and the names of their drivers. The profile is chosen
 * before connecting, because it decides the settings for TLS and the character set.
 */
export const PRODUCTS = {
  netezza: {
    port: 5480,
    spellings: ['netezza', 'nzsql', 'nzoledb', 'nzbulk', 'adbc_netezza'],
    driver: /netezza|nzodbc/i,
  },
  teradata: { port: 1025, spellings: ['teradata', 'adbc_teradata'], driver: /teradata|tdata/i },
  db2: { port: 50_000, spellings: ['db2', 'adbc_db2'], driver: /db2/i },
  'odbc-postgres': { port: 5432, spellings: ['odbc-postgres'], driver: /^postgresql|psqlodbc/i },
};

export const KEYWORDS = {
  host: ['server', 'servername', 'host', 'hostname', 'dbcname', 'system', 'address'],
  port: ['port', 'tdmstportnumber'],
  user: ['uid', 'user', 'username'],
  password: ['pwd', 'password'],
  database: ['database', 'defaultdatabase'],
};

const SECRET = /pwd|pass|token|secret|key$|credential|authenticationparameter/;
const NAMES_A_DRIVER = /(^|;)\s*(dsn|filedsn|driver)\s*=/i;

function productOfType(type: string | undefined): string | undefined {
  return Object.entries(PRODUCTS).find(([, { spellings }]) => spellings.includes(type ?? ''))?.[0];
}

function productOfDriver(driver = ''): string | undefined {
  const library = installedDrivers().find(([name]) => name.toLowerCase() === driver.toLowerCase())?.[1] ?? '';
  const names = [driver, library].map((name) => basename(name));
  return Object.entries(PRODUCTS).find(([, product]) => names.some((name) => product.driver.test(name)))?.[0];
}

function fromAttributes(text: string, type: string | undefined, given: Settings): Settings {
  const attributes = parseAttributes(text);
  if (!attributes || !NAMES_A_DRIVER.test(text)) {
    throw new Failure(
      'CONFIGURATION',
      'An ODBC address needs a data source or a driver. Give --sourcedsn or --targetdsn, or a string such as DSN=name or ' +
        'Driver=name;Server=host, with braces around a value that holds a semicolon.',
    );
  }
  const dsn = attributes.get('dsn')?.value;
  const stored = readDataSource(dsn);
  const typed = (keywords: string[]): string | undefined =>
    keywords.map((keyword) => attributes.get(keyword)?.value).find(Boolean);
  const driver = typed(['driver']) ?? stored.get('driver');
  const server = typed(KEYWORDS.host) ?? given.host ?? KEYWORDS.host.map((key) => stored.get(key)).find(Boolean);
  // Messages show the host. Some drivers accept a URL as the host, and a URL may hold a password, so it is hidden.
  const host = server && (/[=@]|:\/\//.test(server) ? 'remote' : splitServer(server.replace(/^tcp:/i, '')).host);
  const port = typed(KEYWORDS.port) ?? given.port;
  const secrets = [...[...attributes].map(([key, { value }]) => [key, value]), ...stored].filter(([key]) =>
    SECRET.test(key),
  );
  return {
    ...given,
    scheme: productOfType(type) ?? productOfDriver(driver) ?? 'odbc',
    location: dsn ? `DSN ${dsn}` : host ? [host, port].filter(Boolean).join(':') : (driver ?? 'a file DSN'),
    host,
    user: typed(KEYWORDS.user) ?? given.user,
    password: typed(KEYWORDS.password) ?? given.password,
    database: typed(KEYWORDS.database) ?? given.database,
    extras: {
      attributes: text,
      ...(given.host && { server: given.host }),
      ...Object.fromEntries(secrets.map(([, value], i) => [`secret${i}`, value])),
    },
  };
}

export function claim(flags: ConnectionFlags, side: Side): Settings | undefined {
  const type = flags.ConnectionType?.toLowerCase();
  const address = (flags[''] || flags.ConnectString)?.trim() ?? '';
  if (/^odbc:\/\//i.test(address)) {
    const { parts, parameters } = parseConnectionString(address, 'The odbc:// address');
    const rules = [...LOGIN_RULES, ...TLS_RULES];
    const ours = parameters.filter(({ name }) => ruleFor(name, rules));
    const drivers = parameters.filter((parameter) => !ours.includes(parameter) && parameter.value !== '');
    const attributes = drivers.map(({ name, value }) => attribute(keyOf(name), value));
    const given = { ...parts, ...readParameters(ours, rules, side, 'The odbc:// address') };
    return fromAttributes(attributes.join(';'), type, given);
  }
  const prefixed = /^odbc:/i.test(address);
  const mayBeOurs = type === undefined || type === 'odbc' || productOfType(type) !== undefined;
  const isOurs = flags.Dsn
    ? !address.includes('://')
    : NAMES_A_DRIVER.test(address) || (type === 'odbc' && !address.includes('://'));
  if (!prefixed && !(mayBeOurs && isOurs)) return undefined;
  const rest = address.replace(/^odbc:/i, '');
  const attributes = [rest && !rest.includes('=') ? attribute('DSN', rest) : rest];
  if (flags.Dsn && !NAMES_A_DRIVER.test(attributes[0])) attributes.unshift(attribute('DSN', flags.Dsn));
  return fromAttributes(attributes.join(';'), type, flags.Server ? splitServer(flags.Server) : {});
}
