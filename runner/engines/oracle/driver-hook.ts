import { isUtf8 } from 'node:buffer';
import type { Socket } from 'node:net';
import type { Connection } from 'oracledb';
import { markReplacements, REPLACEMENT } from '../../codec/index.js';
import type { Link } from '../../connection/index.js';

/* The private parts of oracledb that we use. Its version is pinned, and test/unit/oracle-driver.test.ts covers them. */

/** The character set form of text in the database's character set, as opposed to the national one. */
const DATABASE_FORM = 1;

interface Internals {
  _impl: {
    nscon: { ntAdapter: { stream: Socket }; forceDisconnect(): void };
    _protocol: { readBuf: { readStr(form: number): string | null; readBytesWithLength(): Buffer | null } };
  };
}

/** The driver has no public way to observe traffic, or to end a connection to a server that does not answer. */
export function linkOf(connection: Connection): Link {
  const { nscon } = (connection as unknown as Internals)._impl;
  const socket = nscon.ntAdapter.stream;
  return {
    get bytesRead() {
      return socket.bytesRead;
    },
    get bytesWritten() {
      return socket.bytesWritten;
    },
    on: (event, listener) => socket.on(event, listener),
    destroy() {
      // If the driver believes that it is still connected, it sends a logoff when it is garbage-collected, and throws
      // where nothing can catch the error.
      nscon.forceDisconnect();
      socket.destroy();
    },
  };
}

/**
 * Oracle can store bytes that are not valid in its character set. The driver would silently turn them into U+FFFD, and
 * so would the server if its character set is not Unicode. This marks such text as invalid instead.
 */
export function markInvalidText(connection: Connection, isUnicode: boolean): void {
  const buffer = (connection as unknown as Internals)._impl._protocol.readBuf;
  const readStr = buffer.readStr.bind(buffer);
  buffer.readStr = (form) => {
    if (form !== DATABASE_FORM) return readStr(form);
    const bytes = buffer.readBytesWithLength();
    if (!bytes) return null;
    const text = bytes.toString();
    return text.includes(REPLACEMENT) && !(isUnicode && isUtf8(bytes)) ? markReplacements(text) : text;
  };
}
