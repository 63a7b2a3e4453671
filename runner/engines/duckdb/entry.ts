import { isAbsolute } from 'node:path';
import {
  type Endpoint,
  holdingPairs,
  keeps,
  parseConnectionString,
  parseQuery,
  readOnlyIf,
  readParameters,
  type Rule,
  sets,
  type Settings,
} from '../../connection/index.js';
import { Failure } from '../../errors.js';
import { type ConnectionFlags, FILES_LOST, type Side } from '../../job/index.js';
import type { EngineEntry } from '../api/index.js';
import { IN_MEMORY } from './in-memory.js';

const SPELLINGS = ['duckdb', 'duckdbstream'];
const URL_FORM = /^duckdb:(?:\/\/)?([^]*)$/i;

const parameters: Rule[] = [
  holdingPairs(sets('location', 'Data Source, server, host, database, path')),
  keeps('memory_limit'),
  keeps('threads'),
  keeps('temp_directory'),
  readOnlyIf(/^read_?only$/i, 'access_mode'),
];

function located(scheme: string, { location, extras }: Settings): Settings {
  if (location) return { scheme, location, extras };
  throw new Failure('USAGE', `DuckDB needs a file. Write duckdb:PATH, or give the path or ${IN_MEMORY} as the server.`);
}

/** The parameters are split off the path. Otherwise DuckDB would create a new file whose name includes them. */
function readPath(text: string, side: Side): Settings {
  const [, location = text, query = ''] = /^([^]*?)\?(\w+=[^]*)$/.exec(text) ?? [];
  return { location, ...readParameters(parseQuery(query), parameters, side, `The ${side}'s address`) };
}

function claim(flags: ConnectionFlags, side: Side): Settings | undefined {
  const { '': url, ConnectString, ConnectionType, Server } = flags;
  const string = url || ConnectString;
  const path = string === IN_MEMORY ? string : URL_FORM.exec(string ?? '')?.[1];
  if (path !== undefined) return located('duckdb', readPath(path, side));
  const type = ConnectionType?.toLowerCase() ?? '';
  if (url || !SPELLINGS.includes(type)) return undefined;
  if (!ConnectString) return located(type, { location: Server });
  const flag = `--${side}connectstring`;
  const address = parseConnectionString(ConnectString, flag);
  if (address.parts.scheme) return undefined;
  return located(type, { location: Server, ...readParameters(address.parameters, parameters, side, flag) });
}

function requireLastingFile(endpoint: Endpoint): Endpoint {
  const { side, location = IN_MEMORY } = endpoint;
  const lost = process.env[FILES_LOST];
  if (side === 'source' || location === IN_MEMORY || !lost || (lost === 'relative' && isAbsolute(location)))
    return endpoint;
  throw new Failure(
    'CONFIGURATION',
    'The target is a DuckDB file that would be lost when the task ends. Use a server, or run the task as a ' +
      'process and give an absolute path. In a flow for Airflow, you can also write duckdb: and the folder into the flow.',
    { side },
  );
}

export const entry: EngineEntry = {
  name: 'duckdb',
  title: 'DuckDB',
  defaultPort: 0,
  spellings: SPELLINGS,
  claim,
  complete: requireLastingFile,
  load: () => import('./index.js'),
};
