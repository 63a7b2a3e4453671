import type { TableName } from '../engines/api/index.js';
import type { Column } from '../types/index.js';

/** A name as the standard quotes it. */
export function quote(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** A string as the standard quotes it. */
export function literal(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

interface Names {
  qualified: (table: TableName) => string;
  columnList: (columns: Column[]) => string;
}

export function namesQuotedBy(quoteName: (name: string) => string): Names {
  return {
    qualified: ({ schema, name }) => `${quoteName(schema)}.${quoteName(name)}`,
    columnList: (columns) => columns.map(({ name }) => quoteName(name)).join(', '),
  };
}
