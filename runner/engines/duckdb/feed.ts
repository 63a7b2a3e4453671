import duckdb from '@duckdb/node-bindings';

/*
 * Rows reach a table through INSERT ... SELECT from a table function that we answer. Unlike the appender, that takes a
 * list of columns, runs beside the main thread, and can be interrupted.
 */

export interface Feed {
  types: duckdb.LogicalType[];
  /** Fills the chunk with the next rows. An empty chunk ends the statement, so this cannot wait for more rows. */
  fill(chunk: duckdb.DataChunk): void;
}

const NAME = 'rowferry_feed';
const feeds = new Map<number, Feed>();
let lastId = 0;

/** Call this once for each instance, before any transaction that will use the table function. */
export function registerFeed(connection: duckdb.Connection): void {
  const source = duckdb.create_table_function();
  duckdb.table_function_set_name(source, NAME);
  duckdb.table_function_add_parameter(source, duckdb.create_logical_type(duckdb.Type.INTEGER));
  duckdb.table_function_set_bind(source, (info) => {
    const id = duckdb.get_int32(duckdb.bind_get_parameter(info, 0));
    feeds.get(id)!.types.forEach((type, column) => duckdb.bind_add_result_column(info, `c${column}`, type));
    duckdb.bind_set_bind_data(info, { id });
  });
  duckdb.table_function_set_init(source, () => {});
  duckdb.table_function_set_function(source, (info, chunk) =>
    feeds.get((duckdb.function_get_bind_data(info) as { id: number }).id)!.fill(chunk),
  );
  duckdb.register_table_function(connection, source);
  duckdb.destroy_table_function_sync(source);
}

/** Calls `use` with a FROM item that yields the supplier's rows. */
export async function feeding<T>(feed: Feed, use: (from: string) => Promise<T>): Promise<T> {
  const id = ++lastId;
  feeds.set(id, feed);
  return use(`${NAME}(${id})`).finally(() => feeds.delete(id));
}
