import type { Socket } from 'node:net';
import type { Client } from 'pg';

/** The one private part of pg that we use. After TLS is set up, this is the encrypted socket. */
export function socketOf(client: Client): Socket {
  return client.connection.stream as Socket;
}
