import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { rootCertificates } from 'node:tls';
import {
  addressOf,
  type Attempt,
  connect,
  type ConnectProblem,
  doubtingAfterSecrets,
  type Endpoint,
  unknownParameter,
  verifies,
} from '../../connection/index.js';
import { Failure, messageOf } from '../../errors.js';
import { KEYWORDS, PRODUCTS } from './address.js';
import { DriverError, OdbcDriver } from './driver.js';
import type { Profile } from './profiles/standard.js';
import { attribute, type Attributes, installedDrivers, parseAttributes, readDataSource } from './settings.js';

const INSTALL =
  "Install unixODBC's headers and a compiler (on Debian: apt-get install unixodbc-dev g++ make python3), " +
  "and in rowferry's folder run: npm install odbc@2.6.0 && npm rebuild odbc";
const ABOUT_TLS = /ssl|tls|encrypt|secur/;
const NO_DRIVER = /Driver Manager\] ?(Data source name not found|Can't open lib)/;

function driverFor({ name }: Profile, { side, extras }: Endpoint): string {
  const pattern = PRODUCTS[name as keyof typeof PRODUCTS]?.driver;
  const driver = extras.driver ?? installedDrivers().find((names) => names.some((one) => pattern?.test(one)))?.[0];
  if (driver) return attribute('Driver', driver);
  throw new Failure(
    'CONFIGURATION',
    `No ODBC driver for ${name} is listed in odbcinst.ini. Install the vendor's, or give --${side}dsn or a string with Driver=.`,
    { side },
  );
}

/** The driver manager's own keywords, and those that every driver takes. */
const STANDARD_KEYWORDS = ['DSN', 'FileDSN', 'SaveFile', 'Driver', 'Description', 'UID', 'PWD'];

/** A driver silently ignores unknown keywords, so they are refused here if the profile lists the driver's keywords. */
function requireKnown(attributes: Attributes, { knownKeywords }: Profile, { side }: Endpoint): void {
  if (!knownKeywords) return;
  const known = [...STANDARD_KEYWORDS, ...knownKeywords];
  const parameters = doubtingAfterSecrets(
    [...attributes.values()].map(({ value, written }) => ({
      name: written.split('=', 1)[0],
      value,
      escaped: /^[^=]*=\{/.test(written),
    })),
  );
  const at = parameters.findIndex(({ name }) => !known.some((one) => one.toLowerCase() === name.toLowerCase()));
  if (at >= 0) throw unknownParameter(parameters, at, known, `The ${side}'s ODBC address`, side);
}

export interface Login {
  connectionString: string;
  env: Record<string, string>;
}

/**
 * Combines the user's attributes with those from the flags and those that the profile needs. `caFile` holds the
 * certificate authorities to trust.
 */
export function loginOf(profile: Profile, endpoint: Endpoint, caFile: string): Login {
  const { side, extras, tls } = endpoint;
  const attributes = parseAttributes(extras.attributes ?? driverFor(profile, endpoint))!;
  requireKnown(attributes, profile, endpoint);
  const stored = readDataSource(attributes.get('dsn')?.value);
  const set = (keyword: string, value: string): unknown =>
    attributes.set(keyword.toLowerCase(), { value, written: attribute(keyword, value) });

  const host = extras.attributes ? extras.server : endpoint.host;
  const port = endpoint.portGiven || !extras.attributes ? String(endpoint.port) : undefined;
  const given = { host, port, user: endpoint.user, password: endpoint.password, database: endpoint.database };
  for (const [part, value] of Object.entries(given) as [keyof typeof given, string | undefined][]) {
    if (value && !KEYWORDS[part].some((keyword) => attributes.has(keyword))) set(profile.keywords[part], value);
  }

  const own = new Map([...stored, ...[...attributes].map(([keyword, { value }]) => [keyword, value] as const)]);
  const { needed = {}, env = {}, secured } = profile.connection?.(endpoint, caFile, own) ?? {};
  for (const [keyword, value] of Object.entries(needed)) set(keyword, value);
  // A TLS mode given in a URL overrides the data source's.
  const chosen = tls.inString ? attributes : own;
  for (const [keyword, value] of Object.entries(secured ?? {}))
    if (value && !chosen.get(keyword.toLowerCase())) set(keyword, value);
  if (!secured && tls.mode !== 'off' && tls.mode !== 'offered' && ![...own.keys()].some((key) => ABOUT_TLS.test(key))) {
    throw new Failure(
      'CONFIGURATION',
      `The ${side} at ${addressOf(endpoint)} needs TLS, and rowferry does not know this driver's setting for it. Put that ` +
        `in the connection string or the DSN, or add --${side}tls off to leave it to the driver.`,
      { side },
    );
  }
  // The odbc package passes text to drivers as bytes, which they decode according to the locale.
  const locale = { LC_ALL: 'C.UTF-8' };
  return {
    connectionString: [...attributes.values()].map(({ written }) => written).join(';'),
    env: { ...locale, ...env },
  };
}

function classify(error: unknown): ConnectProblem | undefined {
  if (!(error instanceof DriverError)) return undefined;
  if (error.state.startsWith('28') || /password|authentication|role .* does not exist/i.test(error.message))
    return 'login';
  if (/database .* does not exist/.test(error.message)) return 'database';
  return error.state === '08004' || error.message.includes('FATAL') ? 'refused' : undefined;
}

function advise(error: unknown): string | undefined {
  return NO_DRIVER.test(messageOf(error)) ? 'Check the name against odbc.ini and odbcinst.ini.' : undefined;
}

/** The process is started before connecting, so that its start-up does not count against the connection timeout. */
async function startDriver(env: Login['env']): Promise<OdbcDriver> {
  const driver = new OdbcDriver({ ...process.env, ...env });
  try {
    await driver.ask('load');
    return driver;
  } catch (error) {
    driver.link.destroy();
    if (!(error instanceof DriverError)) throw error;
    const cause = error.message.replace(/ Require stack.*/, '');
    throw new Failure(
      'CONFIGURATION',
      `The optional odbc package is missing or not built (${cause}). ${INSTALL}`,
      {},
      { cause: error },
    );
  }
}

export async function openDriver(profile: Profile, endpoint: Endpoint, signal: AbortSignal): Promise<OdbcDriver> {
  // Drivers read certificate authorities only from a file, so a temporary one is written.
  const folder = verifies(endpoint.tls) ? mkdtempSync(join(tmpdir(), 'rowferry-')) : undefined;
  const caFile = folder ? join(folder, 'authorities.pem') : '';
  let driver: OdbcDriver | undefined;
  try {
    if (folder) writeFileSync(caFile, [endpoint.tls.ca ?? rootCertificates].flat().join('\n'));
    const { connectionString, env } = loginOf(profile, endpoint, caFile);
    const started = (driver = await startDriver(env));
    const attempt = (): Attempt<void> => ({ connected: started.ask('connect', connectionString), cancel() {} });
    await connect({ attempt, classify, advise }, endpoint, signal);
    return driver;
  } catch (error) {
    driver?.link.destroy();
    throw error;
  } finally {
    if (folder) rmSync(folder, { recursive: true });
  }
}
