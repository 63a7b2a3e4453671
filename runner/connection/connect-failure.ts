import { Failure, messageOf, type Subject } from '../errors.js';
import { patternFor } from '../patterns.js';
import { addressOf, type Endpoint } from './endpoint.js';

/**
 * `no-tls` means that the server may admit a connection without TLS. `stranger` means that what answered speaks another
 * protocol.
 */
export type ConnectProblem = 'no-tls' | 'login' | 'database' | 'refused' | 'stranger';

/** `answered` is true if the server was reached and refused the connection. */
export class ConnectFailure extends Failure {
  constructor(
    message: string,
    readonly answered: boolean,
    readonly problem?: ConnectProblem,
    subject?: Subject,
  ) {
    super('CONNECTION_FAILED', message, subject);
  }
}

/* Most drivers pass on only the words of an error from Node or OpenSSL, and not its code. */
const UNKNOWN_HOST = /ENOTFOUND|EAI_AGAIN|unresolvable|could not translate host/;
const CLOSED_PORT = /ECONNREFUSED|Could not connect \(sequence\)|Connection refused/;
const WRONG_NAME = /does not match|not present in certificate|altnames/i;
const OPENSSL_TRACE = /(?:write EPROTO )?[\dA-F]+:error:[\dA-F]+:SSL routines:\w*:([^:]+):\S*/g;
const FULL = /too many (connections|clients)|max_user_connections|connection slots/i;
const SHORTEST_CUT_NAME = 16;
const LOOPBACK = /^(localhost|127\.0\.0\.1|::1)$/i;

/** Where a password goes, other than in the URL. `flow run` gives its tasks an execution's id, and none of the user's variables. */
function passwordSetting({ side }: Endpoint): string {
  return process.env.ROWFERRY_EXECUTION
    ? `the task's ${side}Password (use secret('NAME') with --secrets-file, as tasks inherit no ROWFERRY_ variables)`
    : `ROWFERRY_${side.toUpperCase()}PASSWORD`;
}

/** The failure for an engine that needs both a user and a password. */
export function missingLogin(endpoint: Endpoint): Failure {
  const { side } = endpoint;
  return new Failure(
    'CONFIGURATION',
    `Cannot log in to the ${side}: give a user and a password, in its URL or with --${side}user and ${passwordSetting(endpoint)}.`,
    { side },
  );
}

function loginAdvice(endpoint: Endpoint): string {
  const { side, user, password } = endpoint;
  const setting = passwordSetting(endpoint);
  if (password !== undefined) return `Check the user name, and the password in the URL or else in ${setting}.`;
  const naming = user ? '' : `, which goes into the URL or --${side}user`;
  return `Check the user name${naming}, and give its password in ${setting} or in the URL.`;
}

/**
 * Tells the user how to choose a TLS mode. A mode in the connection string wins over the flag, so that one has to go.
 */
export function wayToTls({ side, tls }: Endpoint, mode: 'verify' | 'trust' | 'off'): string {
  return `--${side}tls ${mode}${tls.inString ? " (without the connection string's own TLS mode)" : ''}`;
}

function certificateAdvice(said: string, endpoint: Endpoint): string {
  const { side, tls } = endpoint;
  const trust = `${wayToTls(endpoint, 'trust')} encrypts without verifying`;
  if (WRONG_NAME.test(said))
    return `Connect by a name that the certificate holds. Otherwise sslmode=verify-ca with --${side}ca checks only the authority, and ${trust}.`;
  if (/expired|not yet valid/i.test(said))
    return `Check this machine's clock, and have the certificate renewed. Until then ${trust}.`;
  const authority = tls.ca
    ? `Check that --${side}ca holds the authority that signed the server's certificate.`
    : `If the server's certificate comes from your own authority, pass that with --${side}ca.`;
  return `${authority} Otherwise ${trust}, and --${side}tls off does not encrypt.`;
}

function placeAdvice(problem: ConnectProblem | undefined, said: string, endpoint: Endpoint): string {
  const { engine, host, port, location, knownServers = [] } = endpoint;
  if (UNKNOWN_HOST.test(said)) return "Check the host's name, which is not known on this machine.";
  if (host.startsWith('/')) return "Check the socket's path, and that the server is running.";
  const check = 'Check the host and port, and that the server is running and reachable from here.';
  if (location !== undefined) return check;
  const usual = knownServers.filter(({ defaultPort }) => defaultPort === port);
  if (usual.length > 0 && usual.every(({ name }) => name !== engine))
    return `${check} ${port} is the usual port of ${usual[0].scheme}://, so check the scheme or connection type too.`;
  if (CLOSED_PORT.test(said))
    return LOOPBACK.test(host) ? `${check} In a container, ${host} is the container itself.` : check;
  const title = knownServers.find(({ name }) => name === engine)?.title ?? engine;
  if (problem === 'stranger')
    return `What listens there is not ${title}. Check the port, and the scheme or connection type.`;
  return `${check} If it is, check that it is ${title} and no other kind of server.`;
}

function tlsAdvice(problem: ConnectProblem | undefined, said: string, endpoint: Endpoint): string | undefined {
  const { mode } = endpoint.tls;
  if (/certificate/i.test(said)) return certificateAdvice(said, endpoint);
  // In the mode `offered`, the last attempt was made without TLS, so TLS is not the cause.
  if (problem === 'no-tls' ? mode === 'offered' : !/\b(ssl|tls)\b/i.test(said)) return undefined;
  if (mode === 'off') return `Check the port. If it speaks only TLS, use ${wayToTls(endpoint, 'verify')}.`;
  return `Check the port, and have the server offer TLS there. On a network that you trust, do without: ${wayToTls(endpoint, 'off')}.`;
}

function advice(problem: ConnectProblem | undefined, said: string, endpoint: Endpoint): string {
  if (problem === 'login') return loginAdvice(endpoint);
  if (problem === 'database') return "Check the database's name, and that the account may use it.";
  if (FULL.test(said))
    return 'Wait for other sessions to end, lower --degree or --concurrency, or have the limit raised.';
  const reached = !UNKNOWN_HOST.test(said) && !CLOSED_PORT.test(said);
  const aboutTls = reached ? tlsAdvice(problem, said, endpoint) : undefined;
  if (aboutTls) return aboutTls;
  if (problem === 'refused')
    return 'The server was reached, and said no. Its administrator can tell what has to change.';
  return placeAdvice(problem, said, endpoint);
}

/** Hides a name in the server's message. Servers cut a long name short, and some change its letter case. */
function withoutName(said: string, name: string): string {
  const rest = [...name.slice(SHORTEST_CUT_NAME, 200)].map((character) => `${patternFor(character)}?`).join('');
  return said.replace(
    new RegExp(`(?<!\\w)${patternFor(name.slice(0, SHORTEST_CUT_NAME))}${rest || '(?!\\w)'}`, 'gi'),
    '(as given)',
  );
}

function aboutDefaults({ defaultsFrom = [], passedOver = [], tls }: Endpoint): string {
  return [
    defaultsFrom.length > 0 ? ` Some settings come from ${defaultsFrom.join(', ')}.` : '',
    tls.keptStrict ? ' A variable or a file cannot weaken TLS, so the mode given there does not count.' : '',
    passedOver.length > 0 ? ` Settings for another host were passed over in ${passedOver.join(', ')}.` : '',
  ].join('');
}

/**
 * `own` is an engine's advice, which replaces the general one. The driver's error is not kept as the cause, since it
 * may quote a name that holds a password.
 */
export function connectFailure(
  error: unknown,
  problem: ConnectProblem | undefined,
  endpoint: Endpoint,
  own?: string,
): ConnectFailure {
  const { doubtfulNames = [] } = endpoint;
  const said = doubtfulNames
    .reduce(withoutName, messageOf(error))
    .replace(OPENSSL_TRACE, 'TLS failed: $1')
    .replace(/\s+/g, ' ')
    .trim()
    .replace(/\.$/, '');
  return new ConnectFailure(
    `Cannot connect to the ${endpoint.side} at ${addressOf(endpoint)}: ${said}. ${own ?? advice(problem, said, endpoint)}${aboutDefaults(endpoint)}`,
    problem !== undefined && problem !== 'stranger',
    problem,
    { side: endpoint.side },
  );
}
