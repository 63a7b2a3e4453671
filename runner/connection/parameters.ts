import { Failure, quoted } from '../errors.js';
import { likelyMeant, type Side } from '../job/index.js';
import { agreed } from './agreement.js';
import { type Parameter, SECRET_NAME, type Settings } from './connection-string.js';

/*
 * These rules say what the parameters of an address mean. Each parameter is honoured, known to be harmless, or refused
 * by name. None is ignored, because it may have asked for TLS or for another schema.
 */

export interface Rule {
  /** The parameter's names, separated by commas. Letter case, spaces, hyphens and underscores do not count. */
  names: string;
  /** Gives the settings that the value stands for, or else the rest of a sentence that says why it is refused. */
  read(value: string, side: Side): Settings | string;
  /** Its value has a syntax of its own, in which an equals sign is normal. */
  holdsPairs?: boolean;
}

const ON = /^(true|yes|on|1)$/i;
export const OFF = /^(false|no|off|0)$/i;

export const keyOf = (name: string): string => name.toLowerCase().replace(/[\s_-]/g, '');

export function sets(setting: Exclude<keyof Settings, 'extras'>, names: string): Rule {
  return { names, read: (value) => ({ [setting]: value }) };
}

/** A rule for a setting that the engine reads from `Endpoint.extras`, under the key of the first name. */
export function keeps(names: string, values?: string): Rule {
  const read = (value: string): Settings | string => {
    const chosen = values ? values.split(', ').find((one) => keyOf(one) === keyOf(value)) : value;
    return chosen ? { extras: { [keyOf(names.split(',')[0])]: chosen } } : `takes one of ${values}.`;
  };
  return { names, read };
}

export function switches(names: string, on: Settings | string, off: Settings | string): Rule {
  return { names, read: (value) => (ON.test(value) ? on : OFF.test(value) ? off : 'takes true or false.') };
}

/** A rule for parameters that cannot change which rows are moved, their values, or how safely they travel. */
export const harmless = (names: string): Rule => ({ names, read: () => ({}) });

export function harmlessIf(values: RegExp, names: string, advice = 'Remove it.'): Rule {
  return { names, read: (value) => (values.test(value) ? {} : `is not supported with that value. ${advice}`) };
}

export const refuses = (names: string, advice = 'Remove it.'): Rule => ({
  names,
  read: () => `is not supported. ${advice}`,
});

export const holdingPairs = (rule: Rule): Rule => ({ ...rule, holdsPairs: true });

/** A rule for a parameter that may forbid writing. That is harmless on a source, which is only read. */
export function readOnlyIf(values: RegExp, names: string): Rule {
  const refusal = 'forbids writing, which a target needs. Remove it.';
  return { names, read: (value, side) => (side === 'target' && values.test(value) ? refusal : {}) };
}

/** Drivers take `ssl` as a switch, as a mode, or in Node as a JSON object. */
function readSsl(value: string): Settings {
  if (ON.test(value) || /^\{\s*"rejectUnauthorized":\s*true\s*\}$/.test(value)) return { tlsSwitch: 'verify' };
  if (OFF.test(value)) return { tlsSwitch: 'off' };
  return { tlsMode: /^\{\s*"rejectUnauthorized":\s*false\s*\}$/.test(value) ? 'no-verify' : value };
}

export const LOGIN_RULES: Rule[] = [
  holdingPairs(sets('host', 'host, server, Data Source, address, addr, hostname, Network Address')),
  sets('port', 'port'),
  sets('database', 'database, dbname, db, Initial Catalog, Database Name'),
  sets('user', 'user, username, User ID, uid'),
  sets('password', 'password, pwd, psw, passwd'),
];

export const TLS_RULES: Rule[] = [
  sets('tlsMode', 'sslmode'),
  { names: 'ssl, tls', read: readSsl },
  switches('useSSL', { tlsSwitch: 'on' }, { tlsSwitch: 'off' }),
  switches('requireSSL', { tlsSwitch: 'on' }, {}),
  switches('Trust Server Certificate', { trustCertificate: 'true' }, { trustCertificate: 'false' }),
  holdingPairs(sets('ca', 'sslrootcert, Root Certificate, sslca, CA Certificate File')),
];

export const CLIENT_CERTIFICATE_RULES: Rule[] = [
  holdingPairs(sets('cert', 'sslcert, SSL Certificate, Certificate File')),
  holdingPairs(sets('key', 'sslkey')),
  sets('passphrase', 'sslpassword, Certificate Password'),
];

export const VERIFIES: Settings = { tlsSwitch: 'on', trustCertificate: 'false' };
export const TRUSTS: Settings = { trustCertificate: 'true' };

/** A rule for a parameter that takes one of a few words, each with a meaning of its own. */
export function chooses(names: string, meanings: Record<string, Settings>): Rule {
  const read = (value: string): Settings | string =>
    Object.entries(meanings).find(([word]) => keyOf(word) === keyOf(value))?.[1] ??
    `takes one of ${Object.keys(meanings).join(', ')}.`;
  return { names, read };
}

/** This parameter is Prisma's. */
export const SSL_ACCEPT_RULE = chooses('sslaccept', { strict: VERIFIES, accept_invalid_certs: TRUSTS });
export const SOCKET_RULE = sets('host', 'socket, socketPath, unix_socket');
export const SCHEMA_NAMES = 'currentSchema, search_path, schema';

/** rowferry manages its connections, buffers, timeouts and retries itself, and names itself to the server. */
export const TUNING_RULES: Rule[] = [
  harmless(
    'application_name, app, App Name, fallback_application_name, program_name, client_name, Workstation ID, wsid',
  ),
  harmless('timeout, connect_timeout, Connection Timeout, loginTimeout, dial_timeout, socketTimeout, read_timeout'),
  harmless('write_timeout, Command Timeout, Default Command Timeout, queryTimeout, Cancellation Timeout'),
  harmless(
    'pooling, Connection Pooling, pool, pool_size, pool_timeout, connection_limit, Min Pool Size, Max Pool Size',
  ),
  harmless('Minimum Pool Size, Maximum Pool Size, Connection Lifetime, Connection Idle Lifetime, Load Balance Timeout'),
  harmless('Connection Idle Timeout, Connection Pruning Interval, Connection Reset, enlist, Auto Enlist'),
  harmless('keepalive, keepalives, keepalives_idle, keepalives_interval, keepalives_count, tcpKeepAlive'),
  harmless(
    'Tcp Keepalive Time, Tcp Keepalive Interval, tcp_user_timeout, reconnect, autoReconnect, Persist Security Info',
  ),
  harmless('max_connection_lifetime, max_idle_connection_lifetime, maxIdle, idleTimeout, pool_recycle, pool_pre_ping'),
  harmless('compress, compression, Use Compression, Packet Size, Read Buffer Size, Write Buffer Size'),
];

/** An engine's own rules come first, and so replace these. */
export const SERVER_RULES: Rule[] = [
  ...LOGIN_RULES,
  ...TLS_RULES,
  ...CLIENT_CERTIFICATE_RULES,
  ...TUNING_RULES,
  readOnlyIf(ON, 'readOnly'),
  {
    names: SCHEMA_NAMES,
    read: (_, side) => `is not supported by this engine. Name the schema with --${side}schema.`,
  },
];

const namesOf = ({ names }: Rule): string[] => names.split(', ');

export const ruleFor = (name: string, rules: Rule[]): Rule | undefined =>
  rules.find((rule) => namesOf(rule).some((known) => keyOf(known) === keyOf(name)));

/**
 * A name that may be a piece of a password is shown only if it is nearly a known setting's name. Otherwise the message
 * gives its position.
 */
export function unknownParameter(
  parameters: Parameter[],
  at: number,
  known: string[],
  origin: string,
  side: Side,
): Failure {
  const { name, doubtful } = parameters[at];
  const near = name.length > 3 ? likelyMeant(keyOf(name), known.map(keyOf)) : undefined;
  const meant = known.find((one) => keyOf(one) === near);
  // A lost equals sign joins a password to the name before it.
  const isJoined = SECRET_NAME.test(name) && !/(pass|pwd|password|token|secret|key|file|path)$/i.test(name);
  const isShown = /^[a-z][\w .-]{0,63}$/i.test(name) && !isJoined && (!doubtful || (meant && /^\D{6,}$/.test(name)));
  const shown = isShown
    ? `the unknown parameter ${quoted(name)}`
    : `an unknown parameter, number ${at + 1} of ${parameters.length}, which is not shown as it may be part of a password`;
  const advice = meant ? `Did you mean ${quoted(meant)}?` : 'Correct it or remove it.';
  return new Failure('CONFIGURATION', `${origin} has ${shown}. ${advice}`, { side });
}

/**
 * `origin` names the address at the start of a message. If a parameter is repeated, the last one counts, as in libpq
 * and ADO.NET. No error quotes a value.
 */
export function readParameters(parameters: Parameter[], rules: Rule[], side: Side, origin: string): Settings {
  let settings: Settings = {};
  let givenSoFar: { setting: string; name: string; value: string }[] = [];
  for (const [at, { name, value, escaped }] of parameters.entries()) {
    const rule = ruleFor(name, rules);
    if (!rule) throw unknownParameter(parameters, at, rules.flatMap(namesOf), origin, side);
    const refuse = (why: string): never => {
      throw new Failure('CONFIGURATION', `${origin} has the parameter ${quoted(name)}, which ${why}`, { side });
    };
    if (value === '') continue;
    if (value.includes('=') && !escaped && !rule.holdsPairs && !SECRET_NAME.test(name))
      refuse(
        'seems to run on into another. Add the separator between them, or quote or encode an equals sign in its value.',
      );
    const read = rule.read(value, side);
    if (typeof read === 'string') return refuse(read);
    givenSoFar = givenSoFar.filter((earlier) => keyOf(earlier.name) !== keyOf(name));
    const merged = (values: Record<string, string>): Record<string, string> => {
      const entries = Object.entries(values).map(([setting, given]): [string, string] => {
        const earlier = givenSoFar.filter((one) => one.setting === setting);
        givenSoFar.push({ setting, name, value: given });
        const meet = (value: string, other: (typeof earlier)[number]): string =>
          agreed(setting, other.value, value) ?? refuse(`contradicts ${quoted(other.name)}. Remove one of them.`);
        return [setting, earlier.reduce(meet, given)];
      });
      return Object.fromEntries(entries);
    };
    const { extras = {}, ...named } = read;
    settings = { ...settings, ...merged(named), extras: { ...settings.extras, ...merged(extras) } };
  }
  return settings;
}
