import {
  forHost,
  fromVariables,
  harmlessIf,
  keeps,
  LOGIN_RULES,
  type Rule,
  TLS_RULES,
  TUNING_RULES,
} from '../../connection/index.js';
import type { EngineEntry } from '../api/index.js';
import { claim, PRODUCTS } from './address.js';

/**
 * These rules apply to an address that names a product but no driver. An address that names a driver or a data source
 * is parsed by the driver.
 */
const parameters: Rule[] = [
  keeps('Driver'),
  harmlessIf(/^td2$/i, 'Authentication Mechanism', "Write a string with Driver= and the driver's own keywords."),
  ...LOGIN_RULES,
  ...TLS_RULES,
  ...TUNING_RULES,
];

/**
 * psqlODBC's libpq reads the other variables itself. The TLS mode that rowferry sets would override these three, so
 * they are read here.
 */
const LIBPQ_TLS = { PGSSLMODE: 'sslmode', PGREQUIRESSL: 'requiressl', PGSSLROOTCERT: 'sslrootcert' };

function entryOf(name: string, defaultPort: number, spellings: string[]): EngineEntry {
  return {
    name,
    title: 'ODBC',
    defaultPort,
    spellings,
    parameters,
    defaults: ({ host }) =>
      name === 'odbc-postgres' ? forHost(host, host && process.env.PGHOST, fromVariables(LIBPQ_TLS)) : [],
    load: async () => ({ engine: (await import('./index.js')).engineOf(name) }),
  };
}

/** Each profile is a separate engine, because each has its own dialect. */
export const entries: EngineEntry[] = [
  { ...entryOf('odbc', 0, ['odbc']), claim },
  ...Object.entries(PRODUCTS).map(([name, { port, spellings }]) => entryOf(name, port, spellings)),
];
