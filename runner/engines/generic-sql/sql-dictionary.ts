import type { TableName } from '../api/catalog.js';
import type { Dictionary, ProductSession, StoredColumn } from './product.js';

/** A dictionary's members as SQL. A flag is 1 or 0. */
export interface CatalogQueries {
  schemas: string;
  /** Gives schema, name and whether it is stored, for names that start so in any letter case. */
  tables(schema: string | undefined, start: string): string;
  /** Gives name, type, whether it is nullable, its generation, and the expression of a computed one. */
  columns(table: TableName): string;
  primaryKey(table: TableName): string;
  referrers(table: TableName): string;
}

export function sqlDictionary(queries: CatalogQueries): (session: ProductSession) => Dictionary {
  return (session) => ({
    schemas: () => session.values(queries.schemas),
    tables: async (schema, start) =>
      (await session.query(queries.tables(schema, start))).map(([schema, name, stored]) => ({
        schema: schema!,
        name: name!,
        stored: stored === '1',
      })),
    columns: async (table) =>
      (await session.query(queries.columns(table))).map(([name, native, nullable, generation, expression]) => ({
        name: name!,
        native: native!,
        nullable: nullable === '1',
        generation: (generation ?? undefined) as StoredColumn['generation'],
        expression: expression ?? undefined,
      })),
    primaryKey: (table) => session.values(queries.primaryKey(table)),
    referrers: (table) => session.values(queries.referrers(table)),
  });
}
