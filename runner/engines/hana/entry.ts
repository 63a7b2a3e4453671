import {
  harmless,
  holdingPairs,
  type Rule,
  SCHEMA_NAMES,
  SERVER_RULES,
  sets,
  switches,
  TRUSTS,
} from '../../connection/index.js';
import type { EngineEntry } from '../api/index.js';

/** The connection parameters of SAP's clients. */
const parameters: Rule[] = [
  sets('host', 'serverNode'),
  sets('searchPath', SCHEMA_NAMES),
  sets('encrypt', 'encrypt'),
  switches('useTLS', { tlsSwitch: 'on' }, { tlsSwitch: 'off' }),
  switches('sslValidateCertificate, validateCertificate', { trustCertificate: 'false' }, TRUSTS),
  holdingPairs(sets('ca', 'sslTrustStore')),
  harmless('sslCryptoProvider, communicationTimeout, distribution, autocommit, prefetch, statementCacheSize'),
  ...SERVER_RULES,
];

export const entry: EngineEntry = {
  name: 'hana',
  title: 'SAP HANA',
  defaultPort: 30015,
  spellings: ['hana', 'hanabulk'],
  parameters,
  load: () => import('./index.js'),
};
