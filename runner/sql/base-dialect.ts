import type { Comparisons, Dialect, Origins, Syntax } from '../engines/api/index.js';
import { standardMerging } from './merging.js';

/** No spelling of these members is common enough to be a default. */
type OwnMember = 'literal' | 'lexeme' | 'volatile' | 'selectValue' | 'day' | 'keyText' | 'keyLiteral' | 'stateTypes';

const unknown = (): Promise<undefined> => Promise.resolve(undefined);

/** Standard SQL has no way to ask any of these, so each answer is "unknown". */
export const baseOrigins: Origins = {
  isLocal: false,
  server: unknown,
  storage: unknown,
  openTransactions: unknown,
};

export const baseComparisons: Comparisons = {
  identical: (one, other) =>
    `(CASE WHEN ${one} = ${other} OR ${one} IS NULL AND ${other} IS NULL THEN 1 ELSE 0 END = 1)`,
  identicalIsExact: false,
};

/**
 * The spellings of standard SQL, or the commonest ones where the standard has none. Every engine's dialect spreads
 * these and overrides what it spells differently.
 */
export function baseDialect(names: Pick<Syntax, 'quote' | 'table'>): Omit<Dialect, OwnMember> {
  const { quote, table } = names;
  return {
    quote,
    table,
    picksRows: [],
    subquery: (query, columns) => ({
      from: `(\n${query}\n) AS q${columns ? `(${columns.map(quote).join(', ')})` : ''}`,
    }),
    exposeKey: () => undefined,
    exactQuery: (query) => query,
    limit: (select, rows) => `${select} FETCH FIRST ${rows} ROWS ONLY`,
    countAll: 'COUNT(*)',
    isNull: (expression) => `${expression} IS NULL`,
    bucket: (expression, _, count) => `ABS(MOD(${expression}, ${count}))`,
    comparableKey: () => undefined,
    selectKey: (key, select) => select(`${key} AS k`),
    numberKeys(this: Syntax, key, select) {
      return select(`${key} AS k, ROW_NUMBER() OVER (ORDER BY ${key}) - 1 AS n, ${this.countAll} OVER () AS total`);
    },
    now: () => 'CURRENT_TIMESTAMP',
    nullable: (expression) => expression,
    addColumn: (name, native) => `ADD ${name} ${native}`,
    retypeColumn: ({ name, native }) => `ALTER COLUMN ${quote(name)} SET DATA TYPE ${native}`,
    insertsManyRows: true,
    createStateTable: (name, columns) => `CREATE TABLE IF NOT EXISTS ${table(name)} (${columns})`,
    dropTable: (name) => `DROP TABLE IF EXISTS ${table(name)}`,
    comparisons: baseComparisons,
    merging: standardMerging(names),
    origins: baseOrigins,
    passingCodes: [],
    readOnlyCodes: [],
    partitions: () => Promise.resolve([]),
  };
}
