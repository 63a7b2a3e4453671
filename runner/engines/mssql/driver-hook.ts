import type { Socket } from 'node:net';
import type { Readable, Writable } from 'node:stream';
import type { TLSSocket } from 'node:tls';
import type { Connection } from 'tedious';
import { Collation } from 'tedious/lib/collation.js';
import messages from 'tedious/lib/message.js';

/*
 * The private parts of tedious that we use. After the login, tedious only splits messages into packets and joins
 * packets into messages.
 */

/** The module's type declaration has a default export, but at run time the module is the class itself. */
const Message = messages as unknown as typeof messages.default;

export class TlsNotOffered extends Error {}

type Negotiate = Connection['performTlsNegotiation'];

/**
 * Even when asked to encrypt, tedious sends the password in the clear if the server declines TLS, so this fails the
 * login first. `verify` receives the encrypted socket before the login is sent, and can stop it by throwing.
 */
export function insistOnTls(connection: Connection, verify: (socket: TLSSocket, host: string) => void): void {
  const negotiate: Negotiate = connection.performTlsNegotiation.bind(connection);
  connection.performTlsNegotiation = async (...args) => {
    await negotiate(...args);
    const secured = connection.messageIo.securePair?.cleartext;
    if (!secured) throw new TlsNotOffered('the server does not offer TLS');
    verify(secured, connection.routingData?.server ?? connection.config.server);
  };
}

/**
 * Turns a malformed reply into an error on the socket. Otherwise a bad token during the login makes tedious throw where
 * nothing can catch it, and a bad packet leaves the message open for ever.
 */
export function failOnBadBytes(connection: Connection): void {
  const fail = (error: Error): void => void socketOf(connection).destroy(error);
  const createParser = connection.createTokenStreamParser.bind(connection);
  // tedious calls this for each reply of the login, so it also covers a socket that a retry or a redirection opens.
  connection.createTokenStreamParser = (message, handler) => {
    const { incomingMessageStream } = connection.messageIo as unknown as { incomingMessageStream: Readable };
    incomingMessageStream.off('error', fail).on('error', fail);
    const tokens = createParser(message, handler);
    const socket = socketOf(connection);
    // The login waits only for this parser, and would not otherwise notice that the socket has closed.
    const giveUp = (): boolean => tokens.emit('error', socket.errored ?? new Error('the server closed the connection'));
    socket.once('close', giveUp);
    tokens.on('error', () => {}).once('end', () => socket.off('close', giveUp));
    const [handle] = tokens.parser.listeners('data') as ((token: unknown) => void)[];
    tokens.parser.on('error', fail).off('data', handle);
    tokens.parser.on('data', (token) => {
      try {
        handle(token);
      } catch (error) {
        tokens.parser.destroy(error as Error);
      }
    });
    return tokens;
  };
}

/** Closing the connection does not end a login in progress, which reacts only to errors, so the socket is given one. */
export function cancelLogin(connection: Connection): void {
  connection.socket?.on('error', () => {}).destroy(new Error('cancelled'));
  connection.close();
}

export function socketOf(connection: Connection): Socket {
  return connection.socket!;
}

/** Opens a request, which is sent while it is being written. The driver holds on to each buffer for a while. */
export function openRequest(connection: Connection, type: number): Writable {
  const message = new Message({ type });
  connection.messageIo.outgoingMessageStream.write(message);
  return message;
}

/** Returns the next reply, with the packet headers removed. */
export function nextReply(connection: Connection): Promise<Readable> {
  return connection.messageIo.readMessage();
}

/** Returns the name of a collation's code page. The collation is given as five bytes in hexadecimal. */
export function codePageOf(collation: string): string | undefined {
  return Collation.fromBuffer(Buffer.from(collation, 'hex')).codepage;
}
