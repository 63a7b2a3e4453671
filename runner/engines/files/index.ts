import { Failure } from '../../errors.js';
import type { Engine } from '../api/engine.js';
import { loadEngine } from '../registry.js';
import { FileSource, requestOf } from './source.js';

function refuseWriting(): never {
  throw new Failure('USAGE', 'A file is no --target. Write files with: rowferry export --fileoutput PATH.');
}

/** Files are a source only. DuckDB parses them, in a database of its own in memory. */
export async function filesEngine(): Promise<Engine> {
  const duckdb = await loadEngine('duckdb');
  return {
    dialect: { ...duckdb.dialect, request: requestOf },
    openSource: (endpoint, run) => Promise.resolve(new FileSource(endpoint, run, duckdb)),
    openTarget: refuseWriting,
    openScript: refuseWriting,
    encoder: refuseWriting,
  };
}
