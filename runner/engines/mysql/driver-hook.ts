import type { Socket } from 'node:net';
import type { Connection } from 'mysql2';
import { createSocket } from '../../connection/index.js';

/* The private parts of mysql2, and of Node, that we use. */

/** After TLS is set up, this is the encrypted socket. */
export function socketOf(connection: Connection): Socket {
  return (connection as unknown as { stream: Socket }).stream;
}

/** MariaDB clears this capability to say that it has its own extensions of the protocol. */
const CLIENT_MYSQL = 1;

/** Whether the peer has said in its greeting that it speaks MariaDB's own protocol. */
export function greetsAsMariaDb(connection: Connection): boolean {
  const greeting = (connection as unknown as { _handshakePacket: { serverVersion: string; capabilityFlags: number } })
    ._handshakePacket;
  return greeting.serverVersion.includes('MariaDB') && (greeting.capabilityFlags & CLIENT_MYSQL) === 0;
}

/**
 * mysql2 passes no host to TLS when it is an IP address, and Node then checks the certificate against the socket's
 * `_host`, or else against "localhost".
 */
export function openSocket(host: string, port: number): Socket {
  if (host.startsWith('/')) return createSocket().connect(host);
  const socket = createSocket().connect(port, host).setNoDelay().setKeepAlive(true, 30_000);
  return Object.assign(socket, { _host: host });
}

export interface ColumnDefinition {
  name: string;
  columnType: number;
  columnLength: number;
  characterSet: number;
  flags: number;
  decimals: number;
  /** MariaDB's name for a type that the protocol has no code for. */
  extendedTypeName?: string;
  extendedFormat?: string;
}

export interface Statement {
  id: number;
  columns: ColumnDefinition[];
  close(): void;
}

export function prepare(connection: Connection, sql: string): Promise<Statement> {
  return new Promise((resolve, reject) => {
    connection.prepare(sql, (error, statement) => (error ? reject(error) : resolve(statement as unknown as Statement)));
  });
}
