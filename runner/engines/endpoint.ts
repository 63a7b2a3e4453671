import { userInfo } from 'node:os';
import { Failure, quoted } from '../errors.js';
import { type ConnectionSettings, type RunSettings, type Side, connectionSettings } from '../job/common.js';
import type { FileReading } from '../job/files.js';
import { didYouMean } from '../job/likely-meant.js';
import { type Settings, parseConnectionString, splitServer } from './connection-string.js';
import { ENGINES, type EngineEntry } from './registry.js';
import { type Tls, resolveTls } from './tls.js';

/** Everything needed to open a session. */
export interface Access {
  side: Side;
  engine: string;
  /** The connection type or the scheme that the user wrote, in lower case. */
  spelling: string;
  /** A name, an address, or the path of a socket. */
  host: string;
  port: number;
  /** Stands in for those two where there are none: a path, or an ODBC data source. Messages show it. */
  location?: string;
  /** The user gave the port, which is otherwise the engine's usual one. */
  portGiven: boolean;
  /** Log in as the operating system's user. */
  trusted: boolean;
  /** The settings that only this engine knows, by their names in lower case without spaces. */
  extras: Record<string, string>;
  user?: string;
  password?: string;
  database?: string;
  searchPath?: string;
  /** Server options for the start of the session, in the engine's own syntax. */
  options?: string;
  tls: Tls;
  lockMs: number;
  stallMs: number;
  /** Read the rows that row security leaves visible, instead of failing. */
  visibleRowsOnly?: boolean;
  /** How to read a source that is files. */
  reading?: FileReading;
  /** The session runs users' own statements, several at once. */
  runsScripts?: boolean;
}

const SECRET_SETTING = /password|token|secret/;

type Addressable = Omit<EngineEntry, 'load'>;

/** The URL's scheme, if it is that of a store without SQL, which only `replicate` writes to. */
export function storeScheme(url: string | undefined): string | undefined {
  return /^\s*((?:redis|elasticsearch|opensearch)[\w+-]*):\/\//i.exec(url ?? '')?.[1].toLowerCase();
}

function spellingOf(side: Side, flags: ConnectionSettings, inString: Settings): string {
  const spelling = inString.scheme ?? flags.ConnectionType;
  if (spelling) return spelling.toLowerCase();
  throw new Failure(
    flags[''] || flags.ConnectString || flags.Server
      ? `Say what kind of server the ${side} is: add --${side}connectiontype, such as pgsql or mssql, or give --${side} as a URL.`
      : `Say where the ${side} is: --${side} URL, or --${side}connectiontype with --${side}server.`,
    'usage',
  );
}

function findEngine(spelling: string, side: Side, entries: Addressable[], isScheme: boolean): Addressable {
  const entry = entries.find(({ spellings }) => spellings.includes(spelling));
  if (entry) return entry;
  const all = entries.flatMap(({ spellings }) => spellings);
  const listed = isScheme ? entries.map(({ spellings }) => spellings[0]) : all;
  // SQLAlchemy names its driver after a plus.
  const meant = didYouMean(spelling.split('+')[0], all);
  throw new Failure(
    `The ${side} type ${quoted(spelling)} is not supported.${meant} Use one of ${listed.join(', ')}.`,
    'usage',
  );
}

/** A URL or connection string wins; the other flags fill in what it leaves out. */
export async function resolveAccess(
  job: RunSettings,
  side: Side,
  secrets: { add(secret: string | undefined): void },
  entries: Addressable[] = ENGINES,
): Promise<Access> {
  const flags = connectionSettings(job, side);
  const store = entries === ENGINES && storeScheme(flags['']);
  if (store) {
    const advice = 'To copy tables there once, run that with --until caught-up, and then rowferry replicate drop.';
    throw new Failure(`${store}:// can only be the target of rowferry replicate. ${advice}`, 'usage');
  }
  if (flags[''] && flags.ConnectString)
    throw new Failure(`Give --${side} or --${side}connectstring, not both.`, 'usage');
  if (flags.Trusted && flags.User) throw new Failure(`Give --${side}trusted or --${side}user, not both.`, 'usage');
  const string = flags[''] || flags.ConnectString;
  const claimed = entries.reduce<Settings | undefined>((found, { claim }) => found ?? claim?.(flags), undefined);
  const inString =
    claimed ?? (string ? parseConnectionString(string, flags[''] ? `--${side}` : `--${side}connectstring`) : {});
  for (const secret of [flags.Password, inString.password, inString.passphrase]) secrets.add(secret);

  const spelling = spellingOf(side, flags, inString);
  const entry = findEngine(spelling, side, entries, inString.scheme !== undefined);
  if (!claimed && !string && !flags.Server)
    throw new Failure(`Say where the ${side} is: add --${side}server.`, 'usage');
  const named = inString.host?.includes('\\') ? inString.host : inString.server;
  const typedServer = named ?? (inString.host || claimed ? undefined : flags.Server);
  const server = typedServer ? (entry.readServer ?? splitServer)(typedServer) : {};
  const extras = { ...server.extras, ...inString.extras };
  for (const [name, value] of Object.entries(extras)) if (SECRET_SETTING.test(name)) secrets.add(value);
  const host = server.host ?? inString.host ?? 'localhost';
  // Messages name the host, so one that holds more than that, perhaps a password, goes no further.
  if (/[=@]|:\/\//.test(host)) {
    throw new Failure(
      `The ${side}'s server takes a host and a port alone. Give a URL with --${side}.`,
      'configuration',
    );
  }
  const typedPort = inString.server ? (server.port ?? inString.port) : (inString.port ?? server.port);
  const port = Number(typedPort ?? entry.defaultPort);
  if (!claimed && (!Number.isInteger(port) || port < 1 || port > 65535)) {
    throw new Failure(`The ${side}'s port must be a number from 1 to 65535.`, 'configuration');
  }
  const access: Access = {
    side,
    engine: entry.name,
    spelling,
    host,
    port,
    location: inString.location,
    portGiven: typedPort !== undefined,
    trusted: flags.Trusted === true,
    extras,
    user: inString.user ?? (flags.Trusted ? userInfo().username : flags.User),
    password: inString.password ?? (flags.Trusted ? undefined : flags.Password),
    database: inString.database ?? server.database ?? flags.Database,
    searchPath: inString.searchPath,
    options: inString.options,
    tls: await resolveTls(side, host, entry.knowsEncrypt ? inString : { ...inString, encrypt: undefined }, flags),
    lockMs: Math.round(job.lockTimeout * 1000),
    stallMs: Math.round(job.stallTimeout * 1000),
  };
  return entry.complete?.(access) ?? access;
}

export function addressOf({ host, port, location, portGiven, extras }: Access): string {
  if (location !== undefined) return location;
  if (extras.instancename && !portGiven) return `${host}\\${extras.instancename}`;
  return host.startsWith('/') ? host : host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
}
