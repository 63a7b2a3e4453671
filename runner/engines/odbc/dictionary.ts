import type { Rows } from '../../codec/index.js';
import { displayName, isSameTable } from '../../sql/index.js';
import type { TableName } from '../api/index.js';
import type { Dictionary, ProductSession, StoredColumn } from '../generic-sql/product.js';
import { cellText } from '../generic-sql/session.js';
import type { OdbcDriver } from './driver.js';
import type { CatalogCall } from './messages.js';
import { fieldOf } from './types.js';

const DECIMAL_CODES = ['2', '3'];
const ZONED = /^timestamp.*(tz|with time ?zone)/i;

/** If the server has no schemas, its driver gives NULL as the schema. */
const tableOf = (schema: string | null, name: string | null): TableName => ({ schema: schema ?? '', name: name! });

/**
 * Reads the catalog through the driver's own calls. These treat some names as patterns, in which an underscore matches
 * any character, so their results are filtered. `generatedColumns` returns a query for the name of each generated
 * column and the way it is generated.
 */
export function odbcDictionary(session: ProductSession, generatedColumns?: (table: TableName) => string): Dictionary {
  const ask = async (call: CatalogCall, ...names: (string | null)[]): Promise<Rows> => {
    const { rows } = await session.call(() => (session.driver as OdbcDriver).ask('catalog', call, names));
    return rows.map((row) => row.map(cellText));
  };
  const about = async (call: CatalogCall, table: TableName, ...rest: null[]): Promise<Rows> =>
    (await ask(call, null, table.schema || null, table.name, ...rest)).filter(([, schema, name]) =>
      isSameTable(tableOf(schema, name), table),
    );
  return {
    goesByRights: true,
    schemas: async () => [...new Set((await ask('tables', '', '%', '', '')).flatMap(([, schema]) => schema ?? []))],

    async tables(wanted = session.schema) {
      const listed = (await ask('tables', null, wanted || null, '%', null)).map(([, schema, name, kind]) => ({
        ...tableOf(schema, name),
        stored: kind === 'TABLE',
      }));
      return listed.filter(({ schema }) => wanted === undefined || schema === wanted);
    },

    async columns(table) {
      const generated = new Map(
        (generatedColumns ? await session.query(generatedColumns(table)) : []) as [string, string][],
      );
      return (await about('columns', table, null)).map(([, , , name, code, typeName, size, , digits, , nullable]) => {
        const described = {
          name: name!,
          dataType: Number(code),
          columnSize: Number(size),
          decimalDigits: Number(digits),
        };
        const isOwn = !DECIMAL_CODES.includes(code!) && session.product.ownTypeNames?.test(typeName!);
        const standard = ZONED.test(typeName!)
          ? `TIMESTAMP(${Number(digits)}) WITH TIME ZONE`
          : fieldOf(described).native;
        return {
          name: name!,
          native: isOwn ? `${typeName}(${size})` : standard.replace(/^ODBC type.*/, () => typeName!),
          nullable: nullable !== '0',
          generation: generated.get(name!)?.trim() as StoredColumn['generation'],
        };
      });
    },

    async primaryKey(table) {
      // A driver need not support this call, and a table can be read without knowing its key.
      const parts = (await session.unless('unsupported', about('primaryKeys', table))) ?? [];
      return parts.sort((a, b) => Number(a[4]) - Number(b[4])).map((part) => part[3]!);
    },

    async referrers(table) {
      const keys = await session.unless('unsupported', about('foreignKeys', table, null, null, null));
      const others = (keys ?? []).map((key) => tableOf(key[5], key[6])).filter((other) => !isSameTable(other, table));
      return [...new Set(others.map(displayName))];
    },
  };
}
