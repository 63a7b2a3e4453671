import { ServerRefusal } from '../../errors.js';
import { inexactColumns } from '../../sql/index.js';
import { argumentsOf, callsIn, type FileCall, type QueryRunner, replacePaths } from './file-calls.js';
import { refuseJoinedRows } from './joined-rows.js';
import { exactJson } from './json-calls.js';
import { dialect, literal, quote } from './sql.js';

/*
 * DuckDB's file readers change some values without an error. The files of each call in a query are therefore inspected
 * first, and a call that would change a value is replaced. Other calls stay as they are written. The outcome depends on
 * the data, so it is applied only when the query runs, and never to the text by which a watermark identifies its
 * source.
 */

/** A column that DuckDB would round is replaced by an error, so it stops the run only if the query reads it. */
async function exactParquet({ text, args }: FileCall, runner: QueryRunner): Promise<string | undefined> {
  const choosesInt96 = args.some(({ option }) => option === 'int96_as');
  const problems = await inexactColumns((sql) => runner.query(sql), dialect, {
    paths: args[0].text,
    label: 'a Parquet file in the query',
    matters: (_, type) => !(choosesInt96 && type === 'INT96'),
  });
  const guards = [...problems].map(([column, problem]) => {
    const name = quote(column);
    return `CASE WHEN ${name} IS NOT NULL THEN error(${literal(problem)}) ELSE ${name} END AS ${name}`;
  });
  return guards.length > 0 ? `(SELECT * REPLACE (${guards.join(', ')}) FROM ${text})` : undefined;
}

const READERS = [
  { name: 'read_csv', names: 'read_csv(_auto)?', extensions: '[ct]sv', exact: refuseJoinedRows },
  { name: 'read_json', names: 'read_(nd)?json(_auto)?', extensions: '(nd)?json|jsonl', exact: exactJson },
  { name: 'read_parquet', names: 'read_parquet|parquet_scan', extensions: 'parquet', exact: exactParquet },
];

export class ExactFiles {
  /** Caches the replacement for each call that has been inspected, by the call's text. */
  readonly #replacements = new Map<string, string | undefined>();

  constructor(private readonly runner: QueryRunner) {}

  async #replacement(call: FileCall, exact: typeof exactJson): Promise<string | undefined> {
    if (!this.#replacements.has(call.text)) {
      // A call that fails alone is left as it is. It may depend on the query around it, and if it is really wrong, the
      // query reports the error.
      const standsAlone = await this.runner.describe(`FROM ${call.text}`).then(
        () => true,
        (error: Error) => (error instanceof ServerRefusal ? false : Promise.reject(error)),
      );
      this.#replacements.set(call.text, standsAlone ? await exact(call, this.runner) : undefined);
    }
    return this.#replacements.get(call.text);
  }

  async rewrite(query: string): Promise<string> {
    if (!/json|parquet|read_csv/i.test(query)) return query;
    let result = query;
    for (const { name, names, extensions, exact } of READERS) {
      // Calls are edited from last to first, so that the positions of the earlier ones stay valid.
      for (const call of callsIn(dialect, result, names).reverse()) {
        const text = result.slice(call.start, call.closing + 1);
        const replacement = await this.#replacement({ text, args: argumentsOf(result, call) }, exact);
        result = result.slice(0, call.start) + (replacement ?? text) + result.slice(call.closing + 1);
      }
      const paths: string[] = [];
      replacePaths(dialect, result, extensions, (path) => void paths.push(path));
      for (const path of paths) await this.#replacement({ text: `${name}(${path})`, args: [{ text: path }] }, exact);
      result = replacePaths(dialect, result, extensions, (path, stem) => {
        const replacement = this.#replacements.get(`${name}(${path})`);
        return replacement && stem ? `${replacement} AS ${quote(stem)}` : replacement;
      });
    }
    return result;
  }
}
