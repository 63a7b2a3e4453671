import type { Rows } from '../codec/index.js';
import type { Dialect } from '../engines/api/index.js';
import { Failure, quoted, ServerRefusal } from '../errors.js';

/* DuckDB reads a Parquet decimal of more than 38 digits as a double, and cuts the old INT96 timestamps to microseconds. */

export interface ParquetFiles {
  /** `paths` spells the files in DuckDB's SQL, and `label` names them in a message. */
  paths: string;
  label: string;
  /** Whether a column is to be looked at. `type` is the Parquet type of a value in it, at any depth. */
  matters(column: string, type: string | null): boolean;
}

/** Returns each column that DuckDB would round, with a message that names it and says what to do. */
export async function inexactColumns(
  ask: (sql: string) => Promise<Rows>,
  { quote }: Pick<Dialect, 'quote'>,
  files: ParquetFiles,
): Promise<Map<string, string>> {
  const { paths, label } = files;
  const elements = await ask(`SELECT file_name, name, num_children, type, precision FROM parquet_schema(${paths})`);
  const problems = new Map<string, string>();
  const withInt96 = new Set<string>();
  const about = (column: string, problem: string): string =>
    `Column ${quoted(column)} of ${label} ${problem}, or leave it out with --excludecolumns.`;
  let column = '';
  let nested = 0;
  for (const [i, [file, name, children, type, precision]] of elements.entries()) {
    // The first element of each file is the root of its schema.
    if (file !== elements[i - 1]?.[0]) continue;
    if (nested === 0) column = name ?? column;
    nested = Math.max(nested - 1, 0) + Number(children ?? 0);
    if (!files.matters(column, type)) continue;
    if (type === 'INT96') withInt96.add(column);
    if (Number(precision) > 38)
      problems.set(
        column,
        about(column, `has decimals of ${precision} digits, and only 38 can be read exactly. Write it as text`),
      );
  }
  for (const name of withInt96) {
    // The values are compared as text, since the timestamps may lie at any depth of lists, structs and maps.
    const finer = await ask(`SELECT 1
      FROM read_parquet(${paths}, hive_partitioning = false, union_by_name = true, int96_as = 'struct')
      WHERE regexp_matches(${quote(name)}::VARCHAR, 'time\\W+[0-9:]{8}[.][0-9]{7}') LIMIT 1`).catch(
      (error: unknown) => {
        // Spark's count of days overflows for the latest years. Read as a timestamp, such a value lands in another era.
        if (!(error instanceof ServerRefusal && error.message.includes('outside of target range'))) throw error;
        throw new Failure(
          'VALUE_UNREADABLE',
          about(
            name,
            'has an INT96 timestamp whose day is out of range. Write it as INT64 microseconds (in Spark, spark.sql.parquet.outputTimestampType=TIMESTAMP_MICROS)',
          ),
          { side: 'source', column: name },
          { cause: error },
        );
      },
    );
    if (finer.length > 0)
      problems.set(
        name,
        about(
          name,
          "has INT96 timestamps with nanoseconds. Read it with a DuckDB --query over read_parquet('PATH', int96_as = 'timestamp_ns')",
        ),
      );
  }
  return problems;
}
