import { readFileSync } from 'node:fs';
import { type ConnectionOptions, createSecureContext } from 'node:tls';
import { getSystemErrorMap } from 'node:util';
import { Failure, messageOf, quoted } from '../errors.js';
import type { ConnectionFlags, Side } from '../job/index.js';
import type { Settings } from './connection-string.js';
import { modeSpelled, strictness, type TlsMode } from './tls-modes.js';

export type { TlsMode };

export interface Tls {
  mode: TlsMode;
  /** The connection string chose the mode. */
  inString?: boolean;
  /** A variable or a file asked for a weaker mode, which only the address and the flags may do. */
  keptStrict?: boolean;
  /** TLS comes before the protocol's own first message. */
  first?: boolean;
  ca?: string | string[];
  /** Lists of revoked certificates. */
  crl?: string;
  cert?: string;
  key?: string;
  passphrase?: string;
}

const LOCAL_HOST = /^(\/.*|localhost|127(\.\d+){3}|::1|host\.docker\.internal)$/i;

export const isLocal = (host: string): boolean => LOCAL_HOST.test(host);
const RDS_HOST = /\.rds\.amazonaws\.com$/i;

export const verifies = ({ mode }: Tls): boolean => mode === 'verify' || mode === 'verify-ca';

/** The options for a driver that passes them on to Node's TLS. */
export function tlsOptions(tls: Tls): ConnectionOptions {
  const { mode, ca, crl, cert, key, passphrase } = tls;
  return {
    ...(ca && { ca }),
    ...(crl && { crl }),
    ...(key && { cert, key, passphrase }),
    rejectUnauthorized: verifies(tls),
    ...(mode !== 'verify' && { checkServerIdentity: () => undefined }),
  };
}

/**
 * A mistyped separator joins a password to the path before it, so a missing file is named only if its path looks plain.
 */
const PLAIN_PATH = /^([a-z]:[\\/])?[\p{L}\p{N}_ ./\\~-]+\.(pem|crt|cert?|key|crl|der)$/iu;

function readPem(pathOrText: string | undefined, what: string, side: Side): string | undefined {
  if (pathOrText === undefined || pathOrText.includes('-----BEGIN')) return pathOrText;
  let text: string;
  try {
    text = readFileSync(pathOrText, 'utf8');
  } catch (error) {
    const reason = getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? 'not a path';
    const path = PLAIN_PATH.test(pathOrText) ? pathOrText : 'its path, which is not shown as it may hold a password';
    throw new Failure(
      'CONFIGURATION',
      `Cannot read ${what} from ${path}: ${reason}. Give a PEM file's path, or its text.`,
      { side },
    );
  }
  if (text.includes('-----BEGIN')) return text;
  throw new Failure('CONFIGURATION', `${quoted(pathOrText)}, given as ${what}, is not in PEM format. Convert it.`, {
    side,
  });
}

const encrypts = (mode: TlsMode | undefined): boolean => mode !== undefined && mode !== 'off' && mode !== 'offered';

function modeNamed({ tlsMode, trustCertificate }: Settings, hasCa: boolean, side: Side): TlsMode | undefined {
  if (tlsMode === undefined) return undefined;
  const mode = modeSpelled(tlsMode);
  if (!mode) {
    const modes = 'disable, prefer, require, verify-ca or verify-full';
    const shown = /^[a-z_-]{1,16}$/i.test(tlsMode) ? ` ${quoted(tlsMode)}` : '';
    throw new Failure('CONFIGURATION', `The ${side}'s SSL mode${shown} is unknown. Use ${modes}.`, { side });
  }
  if (mode !== 'trust' || trustCertificate === 'true') return mode;
  if (trustCertificate === 'false') return 'verify';
  // As in libpq, `require` verifies once it has a certificate authority to verify with.
  return hasCa && /^req/i.test(tlsMode) ? 'verify-ca' : mode;
}

function modeOfEncrypt({ encrypt, trustCertificate }: Settings, side: Side): TlsMode | undefined {
  if (encrypt === undefined) return undefined;
  // Encrypt=false still encrypts the login wherever the server can.
  if (/^(false|no|0|optional)$/i.test(encrypt)) return 'offered';
  if (/^disabled?$/i.test(encrypt)) return 'off';
  if (/^(true|yes|1|mandatory)$/i.test(encrypt)) return trustCertificate === 'true' ? 'trust' : 'verify';
  if (/^strict$/i.test(encrypt)) return 'verify';
  throw new Failure('CONFIGURATION', `The ${side}'s Encrypt setting is unknown. Use True, False or Strict.`, { side });
}

/** The mode that these settings ask for. `usual` is the mode that would hold without them. */
function modeIn(settings: Settings, usual: TlsMode, hasCa: boolean, side: Side): TlsMode | undefined {
  const { tlsSwitch, trustCertificate } = settings;
  const verifying = tlsSwitch === 'verify' || trustCertificate === 'false';
  const switchedOn = trustCertificate === 'true' ? 'trust' : verifying ? 'verify' : encrypts(usual) ? usual : 'trust';
  const switched = tlsSwitch === undefined ? undefined : tlsSwitch === 'off' ? 'off' : switchedOn;
  const asked = [modeNamed(settings, hasCa, side), modeOfEncrypt(settings, side), switched] as const;
  if (asked.includes('off') && asked.some(encrypts)) {
    throw new Failure(
      'CONFIGURATION',
      `The ${side}'s settings both ask for TLS and turn it off. Keep one of sslmode, ssl, Encrypt and the protocol.`,
      { side },
    );
  }
  // A switch only turns TLS on, and leaves the choice to a mode that is named beside it.
  const [named, byEncrypt] = asked;
  if (named && byEncrypt && encrypts(byEncrypt) && strictness(byEncrypt) > strictness(named)) return byEncrypt;
  return asked.find(encrypts) ?? (asked.includes('off') ? 'off' : asked.find(Boolean));
}

/**
 * The connection string wins over the flags, and the flags win over the `defaults` from the engine's variables and
 * files. The defaults were set for other programs and do not show in a job, so they never take verification away.
 */
function chooseMode(
  side: Side,
  host: string,
  inString: Settings,
  flags: ConnectionFlags,
  defaults: Settings,
): Pick<Tls, 'mode' | 'inString' | 'keptStrict'> {
  const typedCa = (inString.ca ?? flags.Ca) !== undefined;
  const hasCa = typedCa || defaults.ca !== undefined;
  const byHost = isLocal(host) && (!typedCa || host.startsWith('/')) ? 'offered' : 'verify';
  const byDefaults = modeIn(defaults, byHost, hasCa, side);
  const usual = flags.Tls ?? (byHost === 'verify' ? byHost : (byDefaults ?? byHost));
  const mode = modeIn(inString, usual, hasCa, side);
  if (mode) return { mode, inString: true };
  const keptStrict = !flags.Tls && byDefaults !== undefined && byDefaults !== usual;
  if (inString.trustCertificate !== 'true') return { mode: usual, inString: false, ...(keptStrict && { keptStrict }) };
  return { mode: isLocal(host) && !encrypts(flags.Tls ?? byDefaults) ? 'offered' : 'trust', inString: true };
}

export async function resolveTls(
  side: Side,
  host: string,
  inString: Settings,
  flags: ConnectionFlags,
  defaults: Settings,
): Promise<Tls> {
  const chosen = chooseMode(side, host, inString, flags, defaults);
  // A variable may be meant for the other side, so its file is read only where it can matter.
  const trusted = verifies(chosen) ? defaults : {};
  const identity = inString.cert === undefined && chosen.mode !== 'off' ? { ...defaults, ...inString } : inString;
  const caSetting = inString.ca ?? flags.Ca ?? trusted.ca;
  const ca = caSetting === 'system' ? undefined : readPem(caSetting, `the ${side}'s certificate authority`, side);
  const cert = readPem(identity.cert, `the ${side}'s client certificate`, side);
  const tls: Tls = {
    ...chosen,
    ...(/^strict$/i.test(inString.encrypt ?? '') && { first: true }),
    ca,
    crl: readPem(inString.crl ?? trusted.crl, `the ${side}'s list of revoked certificates`, side),
    cert,
    key: readPem(identity.key, `the ${side}'s client key`, side) ?? cert,
    passphrase: identity.passphrase,
  };
  try {
    if (tls.key) createSecureContext(tls);
  } catch (error) {
    const advice = 'Check SSL Cert, SSL Key and SSL Password.';
    throw new Failure(
      'CONFIGURATION',
      `The ${side}'s client certificate cannot be used: ${messageOf(error)}. ${advice}`,
      { side },
      { cause: error },
    );
  }
  if (!ca && RDS_HOST.test(host)) {
    const roots = (await import('aws-ssl-profiles')).default;
    tls.ca = [...roots.ca, ...roots.proxyBundle.ca];
  }
  return tls;
}
