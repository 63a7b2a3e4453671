import {
  aliasesIn,
  type Applying,
  type Catalog,
  type TableAlias,
  type TableName,
  type Trigger,
  withCalled,
} from '../api/index.js';
import { literal, qualified } from './sql.js';

/** The server stores a view's definition with qualified names, and shows it to an account with the SHOW VIEW right. */
async function aliasesOf(catalog: Catalog, tables: TableName[], schemas: string): Promise<TableAlias[]> {
  const views = await catalog.query(`SELECT TABLE_SCHEMA, TABLE_NAME, VIEW_DEFINITION FROM information_schema.VIEWS
    WHERE TABLE_SCHEMA IN (${schemas}) ORDER BY 1, 2`);
  return tables.flatMap((table) => {
    const names = [table];
    const unreached = new Set(views);
    for (const reached of names) {
      for (const view of unreached) {
        if (!view[2]?.includes(qualified(reached))) continue;
        unreached.delete(view);
        names.push({ schema: view[0]!, name: view[1]! });
      }
    }
    return names.slice(1).map((name) => ({ name, table }));
  });
}

async function triggers(catalog: Catalog, tables: TableName[]): Promise<Trigger[]> {
  const schemas = [...new Set(tables.map(({ schema }) => literal(schema)))].join(', ');
  const found = await catalog.query(`SELECT EVENT_OBJECT_SCHEMA, EVENT_OBJECT_TABLE, TRIGGER_NAME, ACTION_STATEMENT,
    EVENT_MANIPULATION FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA IN (${schemas}) ORDER BY 1, 2, 3`);
  if (found.length === 0) return [];
  const routines = await catalog.query(`SELECT LOWER(ROUTINE_NAME), IFNULL(ROUTINE_DEFINITION, '')
    FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA IN (${schemas})`);
  const byName = new Map(routines as [string, string][]);
  const aliases = await aliasesOf(catalog, tables, schemas);
  return found.flatMap(([schema, owner, name, own, event]) => {
    const table = tables.find((candidate) => candidate.schema === schema && candidate.name === owner);
    if (!table) return [];
    // The server has no way to disable a trigger, and shows its code only to an account with the TRIGGER right.
    const disable = `DROP TRIGGER ${qualified({ schema: table.schema, name: name! })}`;
    const code = withCalled(own ?? '', byName);
    return {
      table,
      label: `trigger ${name}`,
      code,
      isOpaque: !own,
      aliases: aliasesIn(code, aliases),
      firesOnUpdate: event === 'UPDATE',
      disable,
    };
  });
}

export const applying: Applying = {
  triggers,
  // An UPDATE may set any AUTO_INCREMENT column.
};
