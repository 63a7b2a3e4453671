import { integerOfBits } from '../../../types/index.js';
import type { PhysicalMethod } from '../../api/index.js';
import { qualified, standardDialect } from '../../generic-sql/sql.js';
import { designer, STANDARD_TYPES, time, timestamp } from '../../generic-sql/types.js';
import type { Typing } from '../../generic-sql/typing.js';
import { BASICS, printStandard, type Profile } from './standard.js';

/** A row holds 64 kB, and a national character counts as four bytes. */
const UNBOUNDED_LENGTH = 2000;

const typing: Typing = {
  types: {
    ...STANDARD_TYPES,
    BYTEINT: () => integerOfBits(8),
    TIME: () => time(6),
    TIMESTAMP: () => timestamp(6, 'either'),
  },
  // The driver reports the wrong ODBC types for a time with a zone and for an interval, so their names are used.
  ownTypeNames: /^(BYTEINT|TIMETZ|TIME WITH TIME ZONE|INTERVAL)$/i,
  design: designer({
    text: (length, padded) => `${padded ? 'NCHAR' : 'NVARCHAR'}(${length > 16_000 ? UNBOUNDED_LENGTH : length})`,
    binary: (length) => `VARBINARY(${length > 64_000 ? UNBOUNDED_LENGTH * 4 : length})`,
    keyLength: UNBOUNDED_LENGTH,
    decimalDigits: 38,
    anyDecimal: 'NUMERIC(38,10)',
    boolean: 'BOOLEAN',
    double: 'DOUBLE PRECISION',
    time: () => 'TIME',
    timestamp: () => 'TIMESTAMP',
  }),
  print: (expression, type) =>
    type.kind === 'boolean'
      ? `CASE WHEN ${expression} THEN '1' WHEN NOT ${expression} THEN '0' END`
      : printStandard(expression, type),
  measure: (expression, { kind }) => `${kind === 'text' ? 'LENGTH' : 'OCTET_LENGTH'}(${expression})`,
  // CHAR and VARCHAR hold Latin-9.
  substitutes: { from: '' },
  doubtsEncoding: true,
};

/** The remainders cover every data slice, so there is no need to ask the catalog which slices exist. */
const dataSlices: PhysicalMethod = {
  name: 'NZDataSlice',
  needs: 'a stored table',
  chunks: (_, count) =>
    Promise.resolve(
      Array.from({ length: count }, (_, remainder) => ({
        label: `data slices ${remainder} modulo ${count}`,
        condition: `MOD(DATASLICEID, ${count}) = ${remainder}`,
      })),
    ),
};

export const netezza: Profile = {
  ...BASICS,
  ...typing,
  name: 'netezza',
  dialect: {
    ...standardDialect(typing),
    limit: (select, rows) => `${select} LIMIT ${rows}`,
    stateTypes: { instant: 'TIMESTAMP', text: 'NVARCHAR(1000)', bigint: 'BIGINT' },
    dropTable: (table) => `DROP TABLE ${qualified(table)} IF EXISTS`,
    createStateTable: (table, columns) => `CREATE TABLE IF NOT EXISTS ${qualified(table)} (${columns})`,
    physical: dataSlices,
  },
  keywords: { ...BASICS.keywords, host: 'Servername' },
  connection: ({ tls: { mode } }, caFile) => ({
    secured: {
      SecurityLevel: mode === 'off' ? 'onlyUnSecured' : mode === 'offered' ? 'preferredSecured' : 'onlySecured',
      ...(caFile && { CaCertFile: caFile }),
    },
  }),
  setUp: () => ["SET DATESTYLE TO 'ISO'"],
  identify: 'SELECT VERSION(), CURRENT_CATALOG, CURRENT_USER, CURRENT_SCHEMA, CURRENT_SID',
  working: ({ id }) => `SELECT 1 FROM _V_SESSION WHERE ID = ${BigInt(id)} AND STATUS NOT LIKE '%idle%'`,
  // Every Netezza transaction is serializable, so it already reads from one snapshot.
  snapshot: () => [],
  shapedLike: (select) => `AS ${select} LIMIT 0 DISTRIBUTE ON RANDOM`,
  keyless: 'DISTRIBUTE ON RANDOM',
  rename: (from, to) => `ALTER TABLE ${qualified(from)} RENAME TO ${qualified(to)}`,
  analyze: (table) => `GENERATE STATISTICS ON ${table}`,
};
