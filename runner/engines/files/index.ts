import { Failure } from '../../errors.js';
import { storageFor } from '../../storage/registry.js';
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
    openSource: async (endpoint, run) => {
      const { location, reading, stallMs, lockMs } = endpoint;
      if (location === undefined) throw new Failure('USAGE', "Give the file's path as --source.");
      const storage = await storageFor(location).openReader(location, { flags: reading!, stallMs, lockMs }, run);
      return new FileSource(location, storage, endpoint, run, duckdb);
    },
    openTarget: refuseWriting,
    openScript: refuseWriting,
    encoder: refuseWriting,
  };
}
