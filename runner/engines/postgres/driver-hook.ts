import type { Socket } from 'node:net';
import type { Client } from 'pg';

/* The private parts of pg that we use. */

/** After TLS is set up, this is the encrypted socket. */
export function socketOf(client: Client): Socket {
  return client.connection.stream as Socket;
}

/** The process that the server named at the login. A pooler makes one up. */
export function processIdOf(client: Client): number {
  return (client as Client & { processID: number }).processID;
}

/**
 * The driver's parser throws from the socket's listener on a message that it does not know, such as a request for a
 * Kerberos login. This makes that an error of the connection, where it would otherwise end the process.
 */
export function failOnUnknownMessages(client: Client): void {
  const connection = client.connection as typeof client.connection & { attachListeners(socket: Socket): void };
  const attach = connection.attachListeners.bind(connection);
  connection.attachListeners = (socket) => {
    attach(socket);
    const parse = socket.listeners('data').at(-1) as (chunk: Buffer) => void;
    socket.off('data', parse).on('data', (chunk: Buffer) => {
      try {
        parse(chunk);
      } catch (error) {
        socket.destroy(error as Error);
      }
    });
  };
}

/**
 * Calls the listener at a step of the login, before the driver answers. A SASL request lists the server's mechanisms.
 */
export function onLoginStep(
  client: Client,
  step: string,
  listener: (request: { mechanisms?: string[] }) => void,
): void {
  client.connection.prependListener(`authentication${step}`, listener);
}
