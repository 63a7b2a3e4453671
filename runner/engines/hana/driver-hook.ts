import type { EventEmitter } from 'node:events';
import { createRequire } from 'node:module';
import type { Socket } from 'node:net';
import type { Readable } from 'node:stream';
import { Failure, messageOf } from '../../errors.js';

/*
 * The parts of hdb that we use. The package ships no types, and may not be installed. Two of the parts are private, so
 * its version is pinned and test/hana/ covers them.
 */

export type Callback<T> = (error: Error | null | undefined, result: T) => void;

export interface Metadata {
  columnDisplayName: string;
  dataType: number;
  length: number;
  fraction: number;
}

export interface Lob {
  read(done: Callback<Buffer>): void;
}

export interface ResultSet {
  metadata: Metadata[];
  setFetchSize(rows: number): void;
  createArrayStream(byFetch: true): Readable;
  close(done: Callback<void>): void;
}

export interface Statement {
  resultSetMetadata?: Metadata[];
  parameterMetadata: Metadata[];
  exec(rows: unknown[][], done: Callback<number | number[]>): void;
  drop(done: Callback<void>): void;
}

export interface Client extends EventEmitter {
  connect(done: Callback<void>): void;
  execute(sql: string, done: Callback<unknown>): void;
  prepare(sql: string, done: Callback<Statement>): void;
  setAutoCommit(on: boolean): void;
  commit(done: Callback<void>): void;
  rollback(done: Callback<void>): void;
  disconnect(done: Callback<void>): void;
}

interface Reader {
  prototype: { readString: unknown; readBinary: unknown };
}

interface Internals {
  _connection: { _physicalConnections: { getAnchorConnection(): { _socket: Socket } } };
}

export function loadDriver(): (settings: object) => Client {
  const require = createRequire(import.meta.url);
  try {
    // The driver's text decoder drops a leading U+FEFF and replaces invalid bytes, so it is made to return raw bytes.
    const { prototype } = require('hdb/lib/protocol/Reader.js') as Reader;
    prototype.readString = prototype.readBinary;
    return (require('hdb') as { createClient: (settings: object) => Client }).createClient;
  } catch (error) {
    const cause = messageOf(error).split('\n')[0];
    throw new Failure(
      'CONFIGURATION',
      `The optional hdb package is missing (${cause}). In rowferry's folder, run: npm install hdb@2.30.1`,
      {},
      { cause: error },
    );
  }
}

/** The driver has no public way to observe traffic. */
export function socketOf(client: Client): Socket {
  return (client as unknown as Internals)._connection._physicalConnections.getAnchorConnection()._socket;
}

export function promised<T>(start: (done: Callback<T>) => void): Promise<T> {
  return new Promise((resolve, reject) => start((error, result) => (error ? reject(error) : resolve(result))));
}
