import type { TableName } from '../api/index.js';
import type { Dictionary, ProductSession, StoredColumn } from './product.js';

/** The queries behind a `Dictionary`. A flag in their results is 1 or 0. */
export interface CatalogQueries {
  schemas: string;
  /**
   * Selects the schema, the name and whether the table is stored, for names that begin with `start` in any letter case.
   */
  tables(schema: string | undefined, start: string): string;
  /**
   * Selects each column's name, its type, whether it is nullable, its generation, and the expression of a computed one.
   */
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
