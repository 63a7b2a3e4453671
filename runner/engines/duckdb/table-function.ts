import duckdb from '@duckdb/node-bindings';

/*
 * Rows are loaded with INSERT ... SELECT from a table function that this module implements. Unlike DuckDB's appender,
 * such an INSERT takes a list of columns, runs off the main thread, and can be interrupted.
 */

export interface ChunkSupplier {
  types: duckdb.LogicalType[];
  /** Fills the chunk with the next rows. An empty chunk ends the statement, so this cannot wait for more rows. */
  fill(chunk: duckdb.DataChunk): void;
}

const NAME = 'rowferry_feed';
const suppliers = new Map<number, ChunkSupplier>();
let lastId = 0;

/** Call this once for each instance, before any transaction that will use the table function. */
export function registerTableFunction(connection: duckdb.Connection): void {
  const source = duckdb.create_table_function();
  duckdb.table_function_set_name(source, NAME);
  duckdb.table_function_add_parameter(source, duckdb.create_logical_type(duckdb.Type.INTEGER));
  duckdb.table_function_set_bind(source, (info) => {
    const id = duckdb.get_int32(duckdb.bind_get_parameter(info, 0));
    suppliers.get(id)!.types.forEach((type, column) => duckdb.bind_add_result_column(info, `c${column}`, type));
    duckdb.bind_set_bind_data(info, { id });
  });
  duckdb.table_function_set_init(source, () => {});
  duckdb.table_function_set_function(source, (info, chunk) =>
    suppliers.get((duckdb.function_get_bind_data(info) as { id: number }).id)!.fill(chunk),
  );
  duckdb.register_table_function(connection, source);
  duckdb.destroy_table_function_sync(source);
}

/** Calls `use` with a FROM item that yields the supplier's rows. */
export async function withTableFunction<T>(supplier: ChunkSupplier, use: (from: string) => Promise<T>): Promise<T> {
  const id = ++lastId;
  suppliers.set(id, supplier);
  return use(`${NAME}(${id})`).finally(() => suppliers.delete(id));
}
