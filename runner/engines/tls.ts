import { readFileSync } from 'node:fs';
import { type ConnectionOptions, createSecureContext } from 'node:tls';
import { Failure, messageOf, quoted } from '../errors.js';
import type { ConnectionSettings, Side } from '../job/common.js';
import type { Settings } from './connection-string.js';

/** `offered`: encrypt if the server can. `trust`: encrypt, unverified. `verify-ca`: verify all but the host name. */
export type TlsMode = 'off' | 'offered' | 'trust' | 'verify-ca' | 'verify';

export interface Tls {
  mode: TlsMode;
  /** The connection string chose the mode. */
  inString?: boolean;
  /** TLS comes before the protocol's own first message. */
  first?: boolean;
  ca?: string | string[];
  cert?: string;
  key?: string;
  passphrase?: string;
}

const MODES: [RegExp, TlsMode][] = [
  [/^(disabled?|none|false|0)$/, 'off'],
  [/^(allow|prefer|preferred)$/, 'offered'],
  [/^(required?|noverify)$/, 'trust'],
  [/^verifyca$/, 'verify-ca'],
  [/^(verifyfull|verifyidentity|true|1)$/, 'verify'],
];

const LOCAL_HOST = /^(\/.*|localhost|127(\.\d+){3}|::1|host\.docker\.internal)$/i;
const RDS_HOST = /\.rds\.amazonaws\.com$/i;

export const verifies = ({ mode }: Tls): boolean => mode === 'verify' || mode === 'verify-ca';

/** For a driver that hands its settings on to Node. */
export function tlsOptions(tls: Tls): ConnectionOptions {
  const { mode, ca, cert, key, passphrase } = tls;
  return {
    ...(ca && { ca }),
    ...(key && { cert, key, passphrase }),
    rejectUnauthorized: verifies(tls),
    ...(mode !== 'verify' && { checkServerIdentity: () => undefined }),
  };
}

function readPem(pathOrText: string | undefined, what: string): string | undefined {
  if (pathOrText === undefined || pathOrText.includes('-----BEGIN')) return pathOrText;
  let text: string;
  try {
    text = readFileSync(pathOrText, 'utf8');
  } catch (error) {
    throw new Failure(
      `Cannot read ${what}: ${messageOf(error)}. Give a PEM file's path, or its text.`,
      'configuration',
    );
  }
  if (text.includes('-----BEGIN')) return text;
  throw new Failure(`${quoted(pathOrText)}, given as ${what}, is not in PEM format. Convert it.`, 'configuration');
}

function modeInString(
  { tlsMode, encrypt, trustCertificate }: Settings,
  hasCa: boolean,
  side: Side,
): TlsMode | undefined {
  const trusts = trustCertificate === undefined ? undefined : /^(true|yes|1)$/i.test(trustCertificate);
  if (tlsMode === undefined && encrypt !== undefined) {
    // Encrypt=false still encrypts the login wherever the server can.
    if (/^(false|no|0|optional)$/i.test(encrypt)) return 'offered';
    return trusts && !/^strict$/i.test(encrypt) ? 'trust' : 'verify';
  }
  if (tlsMode === undefined) return undefined;
  const mode = MODES.find(([spelling]) => spelling.test(tlsMode.toLowerCase().replace(/[\s_-]/g, '')))?.[1];
  if (!mode) {
    const modes = 'disable, prefer, require, verify-ca or verify-full';
    throw new Failure(`The ${side}'s SSL mode ${quoted(tlsMode)} is unknown. Use ${modes}.`, 'configuration');
  }
  if (mode !== 'trust' || trusts) return mode;
  // As in libpq, `require` verifies once it has a certificate authority to verify with.
  return trusts === false ? 'verify' : hasCa ? 'verify-ca' : mode;
}

export async function resolveTls(
  side: Side,
  host: string,
  inString: Settings,
  flags: ConnectionSettings,
): Promise<Tls> {
  const caSetting = inString.ca ?? flags.Ca;
  const ca = caSetting === 'system' ? undefined : readPem(caSetting, `the ${side}'s certificate authority`);
  const local = LOCAL_HOST.test(host) && (caSetting === undefined || host.startsWith('/'));
  const trusting = /^(true|yes|1)$/i.test(inString.trustCertificate ?? '');
  const fallback = trusting
    ? LOCAL_HOST.test(host)
      ? 'offered'
      : 'trust'
    : (flags.Tls ?? (local ? 'offered' : 'verify'));
  const cert = readPem(inString.cert, `the ${side}'s client certificate`);
  const mode = modeInString(inString, ca !== undefined, side);
  const tls: Tls = {
    mode: mode ?? fallback,
    inString: mode !== undefined || trusting,
    ...(/^strict$/i.test(inString.encrypt ?? '') && { first: true }),
    ca,
    cert,
    key: readPem(inString.key, `the ${side}'s client key`) ?? cert,
    passphrase: inString.passphrase,
  };
  try {
    if (tls.key) createSecureContext(tls);
  } catch (error) {
    const advice = 'Check SSL Cert, SSL Key and SSL Password.';
    throw new Failure(
      `The ${side}'s client certificate cannot be used: ${messageOf(error)}. ${advice}`,
      'configuration',
    );
  }
  if (!ca && RDS_HOST.test(host)) {
    const roots = (await import('aws-ssl-profiles')).default;
    tls.ca = [...roots.ca, ...roots.proxyBundle.ca];
  }
  return tls;
}
