import { forHost, fromVariables } from '../../connection/client-defaults.js';
import { harmlessIf, keeps, LOGIN_RULES, type Rule, TLS_RULES, TUNING_RULES } from '../../connection/parameters.js';
import type { EngineEntry } from '../api/entry.js';
import { claim, PRODUCTS } from './address.js';

/** For an address that names a product and no driver. One that names a driver or a data source is the driver's to read. */
const parameters: Rule[] = [
  keeps('Driver'),
  harmlessIf(/^td2$/i, 'Authentication Mechanism', "Write a string with Driver= and the driver's own keywords."),
  ...LOGIN_RULES,
  ...TLS_RULES,
  ...TUNING_RULES,
];

/** psqlODBC's libpq reads the other variables itself, but these would yield to the mode that we set. */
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

/** Each profile is an engine of its own, since it has a dialect of its own. */
export const entries: EngineEntry[] = [
  { ...entryOf('odbc', 0, ['odbc']), claim },
  ...Object.entries(PRODUCTS).map(([name, { port, spellings }]) => entryOf(name, port, spellings)),
];
