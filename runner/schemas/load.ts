import { bareTable, ddl, type Ddl, type DdlWriter, none, type Schemas, type Target } from '../engines/api/index.js';
import { loadEngine } from '../engines/index.js';
import { baseSchemas, publishInOrder } from '../sql/index.js';

/**
 * Stands in for an engine that offers only what a transfer needs. It can list tables, and create them with their
 * columns and a primary key. Every other kind of DDL is reported as not migrated.
 */
function bareSchemas(dropTable: DdlWriter['dropTable']): Schemas {
  const lacking = (): Ddl => none('rowferry writes no such DDL for this engine');
  return {
    ...baseSchemas,
    spelling: { reads: {}, call: () => undefined },
    schemaIsDatabase: true,
    isBare: true,
    bornWith: ['key', 'counter'],
    listSchemas: ({ defaultSchema }) => Promise.resolve(defaultSchema === undefined ? [] : [defaultSchema]),
    async describe(catalog, schema) {
      const tables = (await catalog.listTables(schema, '')).sort().map((name) => bareTable({ schema, name }));
      const others = [`whatever ${schema} holds beyond tables${catalog.keysRepeat ? '' : ' and their primary keys'}`];
      return { tables, sequences: [], enums: [], others };
    },
    foreignKeys: () => Promise.resolve([]),
    naming: () => Promise.resolve({ longest: 127, unit: 'bytes', caselessTables: false, caselessColumns: false }),
    ddl: (catalog) => ({
      createTable: ({ name, columns }, key) =>
        ddl(...(catalog as Target).planNewTable(name, name, columns, key?.columns ?? []).create),
      dropTable,
      createSchema: lacking,
      addPrimaryKey: lacking,
      addUnique: lacking,
      addIndex: lacking,
      setDefault: lacking,
      addCheck: lacking,
      addCounter: lacking,
      addForeignKey: lacking,
      dropForeignKey: lacking,
      putSequence: lacking,
    }),
    publishLinked: publishInOrder,
  };
}

/** Gives the engine's own support for whole schemas, if it has any. */
export async function schemasOf(engine: string): Promise<Schemas | undefined> {
  return (await loadEngine(engine)).schemas?.();
}

/** Gives the engine's own support for whole schemas, or else the bare form. */
export async function loadSchemas(name: string): Promise<Schemas> {
  const engine = await loadEngine(name);
  return (await engine.schemas?.()) ?? bareSchemas((table) => ddl(engine.dialect.dropTable(table)));
}
