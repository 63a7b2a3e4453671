import type { Catalog, TableName } from './catalog.js';

/** A view or a partition, through which a write reaches `table`. */
export interface TableAlias {
  name: TableName;
  table: TableName;
}

/** A trigger or a rule that runs when a table's rows change. */
export interface Trigger {
  table: TableName;
  /** Names it in a message, as in `trigger touch`. */
  label: string;
  /** Its own code and that of the routines that it calls, as far as the account can read them. */
  code: string;
  /** It builds statements as it runs, or is not written in SQL, so its code does not show what it writes. */
  isOpaque: boolean;
  firesOnUpdate: boolean;
  /** The views and partitions that the code names, through which a write reaches one of the tables. */
  aliases?: TableAlias[];
  /** The statement that turns it off. */
  disable?: string;
}

/** What change capture asks the catalog of its target. */
export interface Applying {
  /** Lists the enabled triggers and rules of the tables and of their partitions. */
  triggers(catalog: Catalog, tables: TableName[]): Promise<Trigger[]>;
  /** Lists the identity columns that an UPDATE cannot set. */
  fixedColumns?(catalog: Catalog, table: TableName): Promise<string[]>;
}

export const aliasesIn = (code: string, aliases: TableAlias[]): TableAlias[] =>
  aliases.filter(({ name }) => code.toLowerCase().includes(name.name.toLowerCase()));

/** Returns the code, followed by that of each routine that it calls directly or through others. */
export function withCalled(code: string, routines: Map<string, string>): string {
  const pieces = [code];
  const seen = new Set<string>();
  for (const piece of pieces) {
    for (const [, called, name = called] of piece
      .toLowerCase()
      .matchAll(/\bcall\s+`?([\w$]+)`?\s*(?:;|$)|([\w$]+)["`]?\s*\(/g)) {
      const routine = routines.get(name);
      if (seen.has(name) || routine === undefined) continue;
      seen.add(name);
      pieces.push(routine);
    }
  }
  return pieces.join('\n');
}
