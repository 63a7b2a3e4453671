import { Socket, type SocketConstructorOpts } from 'node:net';
import { ByteSink } from '../batch/index.js';

/** The socket is paused once this much is unread. The system's own buffer then fills, so reads are few and large. */
const READ_AHEAD = 32 * 1024;
const READ_PIECE = 512 * 1024;
/** A longer write goes out in pieces, so that the stall watch sees it move. */
const WRITE_PIECE = 512 * 1024;

type DataListener = (chunk: Buffer) => void;

const borrowed = new WeakSet<object>();

/** Whether the socket is in the middle of an exchange that its driver knows nothing of. */
export const isBorrowed = (socket: object): boolean => borrowed.has(socket);

/**
 * Node allocates a buffer for each read, whose pages the system must clear. This socket reads into one buffer instead.
 * A `Wire` copies each chunk at once. A driver may keep its chunks, so it gets copies.
 */
export function createSocket(): Socket {
  const buffer = Buffer.allocUnsafeSlow(READ_PIECE);
  const callback = (count: number): boolean => {
    const chunk = buffer.subarray(0, count);
    socket.emit('data', borrowed.has(socket) ? chunk : Buffer.from(chunk));
    return true;
  };
  const socket: Socket = new Socket({ onread: { buffer, callback } } as SocketConstructorOpts);
  return socket;
}

/**
 * A driver's socket, borrowed between two of its commands for one bulk exchange. The driver has logged in and set up
 * TLS, and gets the socket back when the server is ready for the next command.
 */
export class Wire {
  /** The inbox's arrays may be replaced at any `await`. */
  readonly inbox = new ByteSink();
  /** The first unread byte of the inbox. */
  position = 0;
  readonly #socket: Socket;
  readonly #watch: (waiting: Promise<void>) => Promise<void>;
  readonly #driverListeners: DataListener[];
  #wanted = 0;
  #wake: (() => void) | undefined;
  #sending = false;

  constructor(socket: Socket, watch: (waiting: Promise<void>) => Promise<void>) {
    this.#socket = socket;
    this.#watch = watch;
    this.#driverListeners = socket.listeners('data') as DataListener[];
    borrowed.add(socket);
    socket.removeAllListeners('data').on('data', this.#receive);
  }

  get unread(): number {
    return this.inbox.length - this.position;
  }

  readonly #receive = (chunk: Buffer): void => {
    this.inbox.append(chunk);
    if (this.#wake) {
      if (this.unread < this.#wanted) return;
      this.#wake();
      this.#wake = undefined;
    } else if (this.unread >= READ_AHEAD && !this.#sending) {
      this.#socket.pause();
    }
  };

  /** Waits until that many bytes are unread. Offsets into the inbox are not valid after this call. */
  async need(count: number): Promise<void> {
    if (this.unread >= count) return;
    this.#dropRead();
    this.inbox.reserve(count - this.unread);
    this.#wanted = count;
    this.#socket.resume();
    await this.#watch(new Promise((resolve) => (this.#wake = resolve)));
  }

  #dropRead(): void {
    this.inbox.bytes.copyWithin(0, this.position, this.inbox.length);
    this.inbox.length -= this.position;
    this.position = 0;
  }

  /** Reading goes on during the write, because a server that cannot write stops reading. */
  async send(header: Uint8Array, body: Uint8Array = new Uint8Array()): Promise<void> {
    this.#dropRead();
    this.#sending = true;
    this.#socket.resume();
    for (let at = 0; at === 0 || at < body.length; at += WRITE_PIECE) {
      const written = new Promise<void>((resolve) => {
        this.#socket.cork();
        if (at === 0) this.#socket.write(header);
        // A failed write is left to the session, which hears of it from the socket.
        this.#socket.write(body.subarray(at, at + WRITE_PIECE), (error) => void (error ?? resolve()));
        this.#socket.uncork();
      });
      await this.#watch(written);
    }
    this.#sending = false;
  }

  giveBack(): void {
    borrowed.delete(this.#socket.off('data', this.#receive));
    for (const listener of this.#driverListeners) {
      this.#socket.on('data', listener);
      if (this.unread > 0) listener(this.inbox.bytes.subarray(this.position, this.inbox.length));
    }
    this.#socket.resume();
  }
}
