import { existsSync, statSync } from 'node:fs';
import { homedir, userInfo } from 'node:os';
import { join } from 'node:path';
import {
  type Defaults,
  type Endpoint,
  forHost,
  fromVariables,
  namesAnother,
  passOver,
  readIfPresent,
  readSections,
  type Settings,
  valueIn,
} from '../../connection/index.js';
import { Failure, quoted } from '../../errors.js';

/* libpq's variables and files: https://www.postgresql.org/docs/current/libpq-envars.html */

const VARIABLES = {
  PGHOST: 'host',
  PGHOSTADDR: 'hostaddr',
  PGPORT: 'port',
  PGDATABASE: 'dbname',
  PGUSER: 'user',
  PGPASSWORD: 'password',
  PGPASSFILE: 'passfile',
  PGOPTIONS: 'options',
  PGTZ: 'timezone',
  PGDATESTYLE: 'datestyle',
  PGCLIENTENCODING: 'client_encoding',
  PGSSLMODE: 'sslmode',
  PGREQUIRESSL: 'requiressl',
  PGSSLROOTCERT: 'sslrootcert',
  PGSSLCERT: 'sslcert',
  PGSSLKEY: 'sslkey',
  PGSSLCERTMODE: 'sslcertmode',
  PGSSLCRL: 'sslcrl',
  PGSSLCRLDIR: 'sslcrldir',
  PGSSLNEGOTIATION: 'sslnegotiation',
  PGSSLMINPROTOCOLVERSION: 'ssl_min_protocol_version',
  PGSSLMAXPROTOCOLVERSION: 'ssl_max_protocol_version',
  PGCHANNELBINDING: 'channel_binding',
  PGREQUIREAUTH: 'require_auth',
  PGREQUIREPEER: 'requirepeer',
  PGGSSENCMODE: 'gssencmode',
  PGTARGETSESSIONATTRS: 'target_session_attrs',
};

function fromService(name: string | undefined): Defaults[] {
  if (!name) return [];
  const { PGSERVICEFILE, PGSYSCONFDIR } = process.env;
  const files = [
    PGSERVICEFILE || join(homedir(), '.pg_service.conf'),
    join(PGSYSCONFDIR || '/etc/postgresql-common', 'pg_service.conf'),
  ];
  for (const origin of files) {
    const values = readSections(origin).find(([section]) => section === name)?.[1];
    if (values) return [{ origin, parameters: [...values].map(([name, value]) => ({ name, value, escaped: true })) }];
  }
  throw new Failure(
    'CONFIGURATION',
    `The PostgreSQL service ${quoted(name)} is not defined in ${files.join(' or ')}. Check service or PGSERVICE, and PGSERVICEFILE.`,
  );
}

/**
 * A root certificate in `~/.postgresql` would replace the public authorities, so it is used only when the user has
 * named a TLS mode.
 */
function fromHomeFolder(namesMode: boolean): Defaults[] {
  const origin = join(homedir(), '.postgresql');
  const key = readIfPresent(join(origin, 'postgresql.key'));
  const files = {
    ...(namesMode && { sslrootcert: 'root.crt', sslcrl: 'root.crl' }),
    ...(key.includes('-----BEGIN') &&
      !key.includes('ENCRYPTED') && { sslcert: 'postgresql.crt', sslkey: 'postgresql.key' }),
  };
  const parameters = Object.entries(files).map(([name, file]) => ({ name, value: join(origin, file) }));
  return [{ origin, parameters: parameters.filter(({ value }) => existsSync(value)) }];
}

export function defaults(typed: Settings): Defaults[] {
  const chosen = typed.extras?.service;
  const [service, variables] = [fromService(chosen ?? process.env.PGSERVICE), fromVariables(VARIABLES)];
  const [inService, inVariables] = [valueIn(service, 'host', 'hostaddr'), valueIn(variables, 'host', 'hostaddr')];
  const host = typed.host ?? valueIn([...service, ...variables], 'host') ?? inService ?? inVariables;
  const isForeign = !chosen && namesAnother(inService, host);
  const named = [
    ...(isForeign ? service.flatMap(passOver) : forHost(host, inService, service)),
    ...forHost(host, inVariables ?? (chosen ? undefined : inService), variables),
  ];
  const namesMode = /^(require|verify)/i.test(valueIn(named, 'sslmode') ?? '');
  return [...named, ...fromHomeFolder(namesMode || typed.tlsMode !== undefined)];
}

export const passwordFileOf = ({ extras }: Endpoint): string => extras.passfile ?? join(homedir(), '.pgpass');

/** libpq ignores a password file on which other users have any rights. */
export function isOpenToOthers(path: string): boolean {
  return process.platform !== 'win32' && existsSync(path) && (statSync(path).mode & 0o077) !== 0;
}

export const loginName = ({ user }: Endpoint): string => user ?? process.env.USER ?? userInfo().username;

const FIELD = String.raw`((?:[^:\\]|\\.)*)`;
const PASSWORD_LINE = new RegExp(`^(?!#)${Array(5).fill(FIELD).join(':')}`);

/** Uses the first line of `host:port:database:user:password` that matches. A `*` matches any value. */
function passwordInFile(endpoint: Endpoint): string | undefined {
  const path = passwordFileOf(endpoint);
  if (isOpenToOthers(path)) return undefined;
  const { host, port, database } = endpoint;
  const hosts = host.startsWith('/') ? [host, 'localhost'] : [host];
  const unescaped = (field: string): string => field.replace(/\\(.)/g, '$1');
  for (const line of readIfPresent(path).split(/\r?\n/)) {
    const fields = PASSWORD_LINE.exec(line)?.slice(1);
    if (!fields) continue;
    const wanted = [hosts, [String(port)], [database ?? loginName(endpoint)], [loginName(endpoint)]];
    if (wanted.every((values, i) => fields[i] === '*' || values.includes(unescaped(fields[i]))))
      return unescaped(fields[4]) || undefined;
  }
}

export function complete(endpoint: Endpoint): Endpoint {
  const { side, host, extras } = endpoint;
  if (extras.hostaddr !== undefined && extras.hostaddr !== host) {
    throw new Failure(
      'CONFIGURATION',
      `The ${side}'s hostaddr (or PGHOSTADDR) is not supported unless it equals the host. Give that address as the host.`,
      { side },
    );
  }
  return { ...endpoint, password: endpoint.password || passwordInFile(endpoint) };
}
