import { isIP } from 'node:net';
import { userInfo } from 'node:os';
import { Failure, quoted } from '../errors.js';
import {
  connectionFlags,
  type ConnectionFlags,
  didYouMean,
  type RunSettings,
  secretsInAddress,
  type Side,
} from '../job/index.js';
import { readDefaults } from './client-defaults.js';
import { type Address, parseConnectionString, SECRET_NAME, type Settings, splitServer } from './connection-string.js';
import type { Endpoint } from './endpoint.js';
import { readParameters, SERVER_RULES } from './parameters.js';
import type { ServerKind } from './server-kind.js';
import { resolveTls } from './tls.js';

function spellingOf(side: Side, flags: ConnectionFlags, inString: Settings): string {
  const spelling = inString.scheme ?? flags.ConnectionType;
  if (spelling) return spelling.toLowerCase();
  throw new Failure(
    'USAGE',
    flags[''] || flags.ConnectString || flags.Server
      ? `Say what kind of server the ${side} is: add --${side}connectiontype, such as pgsql or mssql, or give --${side} as a URL.`
      : `Say where the ${side} is: --${side} URL, or --${side}connectiontype with --${side}server.`,
    { side },
  );
}

function findEngine(spelling: string, side: Side, entries: ServerKind[], isScheme: boolean): ServerKind {
  const entry = entries.find(({ spellings }) => spellings.includes(spelling));
  if (entry) return entry;
  const all = entries.flatMap(({ spellings }) => spellings);
  const listed = isScheme ? entries.map(({ spellings }) => spellings[0]) : all;
  // SQLAlchemy names its driver after a plus.
  const meant = didYouMean(spelling.split('+')[0], all);
  throw new Failure(
    'USAGE',
    `The ${side} type ${quoted(spelling)} is not supported.${meant} Use one of ${listed.join(', ')}.`,
    { side },
  );
}

function requireOneAddress(side: Side, flags: ConnectionFlags): void {
  if (flags[''] && flags.ConnectString)
    throw new Failure('USAGE', `Give --${side} or --${side}connectstring, not both.`, { side });
  if (flags.Trusted && flags.User)
    throw new Failure('USAGE', `Give --${side}trusted or --${side}user, not both.`, { side });
}

const given = (settings: Settings): Settings =>
  Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined));

/** What the address says, and what --server adds to it. */
function readAddress(address: Address, flag: string, entry: ServerKind, flags: ConnectionFlags, side: Side): Settings {
  const rules = entry.parameters ?? SERVER_RULES;
  const inString = { ...address.parts, ...readParameters(address.parameters, rules, side, flag) };
  const { host } = inString;
  const isServer = address.isAdoNet || host?.includes('\\');
  const typedServer = host === undefined ? flags.Server : isServer ? host : undefined;
  if (!typedServer) return inString;
  const server = given((entry.readServer ?? splitServer)(typedServer, side));
  return {
    ...server,
    ...inString,
    host: server.host,
    port: host === undefined ? (inString.port ?? server.port) : (server.port ?? inString.port),
    extras: { ...server.extras, ...inString.extras },
  };
}

/**
 * Messages show the host. So a host that holds more than a name, perhaps a password, is refused without being quoted.
 */
function requireHost(host: string, { instancename = '' }: Endpoint['extras'], side: Side): void {
  const isHost = host.startsWith('/') ? !/[=@]|:\/\//.test(host) : isIP(host) || /^[\p{L}\p{N}_.-]+$/u.test(host);
  if (isHost && /^[\p{L}\p{N}_$#.-]*$/u.test(instancename)) return;
  throw new Failure(
    'CONFIGURATION',
    `The ${side}'s server takes a host and a port alone, and only one of each. Give a URL with --${side}.`,
    { side },
  );
}

/** A lost or mistyped separator joins a password to the name before it, which the server would then quote. */
function doubtfulNames({ user, database, password }: Settings, flags: ConnectionFlags): string[] {
  const isOdd = (name: string): boolean => !/^[\p{L}\p{N}_$.-]+$/u.test(name) || SECRET_NAME.test(name);
  const hasPassword = (password ?? flags.Password) !== undefined;
  return [...(user && (!hasPassword || isOdd(user)) ? [user] : []), ...(database && isOdd(database) ? [database] : [])];
}

/**
 * Works out one side's endpoint. A URL or a connection string wins. The other flags fill in what it leaves out, and the
 * engine's variables and files fill in the rest.
 */
export async function resolveAmong(
  entries: ServerKind[],
  job: RunSettings,
  side: Side,
  secrets: { add(secret: string | undefined): void },
): Promise<Endpoint> {
  const flags = connectionFlags(job, side);
  const string = flags[''] || flags.ConnectString;
  for (const text of [string, flags.Server, flags.Dsn, flags.User, flags.Database])
    for (const secret of secretsInAddress(text ?? '')) secrets.add(secret);
  secrets.add(flags.Password);
  requireOneAddress(side, flags);

  const flag = flags[''] ? `--${side}` : `--${side}connectstring`;
  const claimed = entries.reduce<Settings | undefined>((found, { claim }) => found ?? claim?.(flags, side), undefined);
  const address = !claimed && string ? parseConnectionString(string, flag) : { parts: claimed ?? {}, parameters: [] };
  const spelling = spellingOf(side, flags, address.parts);
  const entry = findEngine(spelling, side, entries, address.parts.scheme !== undefined);
  const inString = given(claimed ?? readAddress(address, flag, entry, flags, side));
  const inFlags = { user: flags.User, password: flags.Password, database: flags.Database };
  const asTrusted = flags.Trusted && { user: userInfo().username, password: undefined };
  const typed = { ...given({ ...inFlags, ...asTrusted }), ...inString };
  const found = entry.defaults?.(typed) ?? [];
  const defaults = readDefaults(found, address.parameters, entry.parameters ?? SERVER_RULES, side);
  const settings = { ...defaults.settings, ...typed };
  const extras = { ...defaults.settings.extras, ...typed.extras };
  for (const secret of [settings.password, settings.passphrase]) secrets.add(secret);
  for (const [name, value] of Object.entries(extras)) if (SECRET_NAME.test(name)) secrets.add(value);

  if (!claimed && !string && !settings.host)
    throw new Failure('USAGE', `Say where the ${side} is: add --${side}server.`, { side });
  const host = settings.host ?? 'localhost';
  if (!claimed) requireHost(host, extras, side);
  const port = Number(settings.port ?? entry.defaultPort);
  if (!claimed && (!Number.isInteger(port) || port < 1 || port > 65535)) {
    throw new Failure('CONFIGURATION', `The ${side}'s port must be a number from 1 to 65535.`, { side });
  }
  const origins = [...defaults.origins].filter(([setting]) => !(setting in typed));
  const endpoint: Endpoint = {
    side,
    engine: entry.name,
    spelling,
    knownServers: entries.map(({ name, title, defaultPort, spellings }) => ({
      name,
      title,
      defaultPort,
      scheme: spellings[0],
    })),
    host,
    port,
    location: settings.location,
    portGiven: settings.port !== undefined,
    trusted: flags.Trusted === true,
    extras,
    defaultsFrom: [...new Set(origins.map(([, origin]) => origin))],
    passedOver: found.filter(({ passedOver }) => passedOver).map(({ origin }) => origin),
    doubtfulNames: doubtfulNames(inString, flags),
    user: settings.user,
    password: settings.password,
    database: settings.database,
    searchPath: settings.searchPath,
    options: settings.options,
    tls: await resolveTls(side, host, inString, flags, defaults.settings),
    lockMs: Math.round(job.lockTimeout * 1000),
    stallMs: Math.round(job.stallTimeout * 1000),
  };
  const completed = entry.complete?.(endpoint) ?? endpoint;
  secrets.add(completed.password);
  return completed;
}
