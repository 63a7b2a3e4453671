import { type ChildProcess, fork } from 'node:child_process';
import pLimit from 'p-limit';
import type { BindValue } from '../../codec/index.js';
import type { Link } from '../../connection/index.js';
import type { Driver, Field, Reply } from '../generic-sql/driver.js';
import type { Answer, Calls, Diagnostic, Request, Response } from './messages.js';
import { fieldOf } from './types.js';

/** The SQLSTATEs for connection exceptions, a connection timeout, and a session that PostgreSQL has ended. */
const CONNECTION_GONE = /^(08|HYT01|40003|57P)/;

export class DriverError extends Error {
  readonly state: string;

  constructor({ state, message }: Diagnostic) {
    super(
      message
        .replace(/;\nError while [^]*/, '')
        .replace(/\s+/g, ' ')
        .trim(),
    );
    this.state = state;
  }
}

function replyOf({ rows, columns, count }: Answer): Reply {
  return { rows, fields: columns.map(fieldOf), count };
}

/**
 * A connection that lives in a child process. The process receives the connection string as a message, never as a
 * command-line argument.
 */
export class OdbcDriver implements Driver {
  readonly link: Link;
  readonly #host: ChildProcess;
  readonly #oneAtATime = pLimit(1);
  #waiter: { resolve(value: unknown): void; reject(error: Error): void } | undefined;

  constructor(env: NodeJS.ProcessEnv) {
    const host = (this.#host = fork(new URL('../engines/odbc/host.js', import.meta.url), {
      // Loading extra certificate authorities would only slow the child's start.
      env: { ...env, NODE_EXTRA_CA_CERTS: undefined },
      execArgv: [],
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    }));
    // The driver's socket is not accessible, so messages from the child are counted in place of bytes.
    const link = {
      bytesRead: 0,
      bytesWritten: 0,
      on: (event: string, listener: () => void) => host.on(event, listener),
      destroy: () => host.kill('SIGKILL'),
    };
    this.link = link;
    host.on('message', (response: Response) => {
      link.bytesRead++;
      if ('error' in response) this.#waiter?.reject(new DriverError(response.error));
      else if ('value' in response) this.#waiter?.resolve(response.value);
    });
    host.on('error', (error) => this.#waiter?.reject(error));
    host.on('exit', (code, signal) => host.emit('error', new Error(`the driver's process ended (${signal ?? code})`)));
  }

  ask<Call extends keyof Calls>(call: Call, ...args: Parameters<Calls[Call]>): ReturnType<Calls[Call]> {
    const answered = this.#oneAtATime(
      () =>
        new Promise((resolve, reject) => {
          this.#waiter = { resolve, reject };
          this.#host.send({ call, args } satisfies Request);
        }),
    );
    return answered as ReturnType<Calls[Call]>;
  }

  async run(sql: string, values?: BindValue[]): Promise<Reply> {
    return replyOf(await this.ask('run', sql, values));
  }

  async *stream(sql: string): AsyncIterator<Reply> {
    await this.ask('open', sql);
    for (let answer: Answer | undefined; !answer?.ended;) yield replyOf((answer = await this.ask('fetch')));
  }

  async describe(select: string): Promise<Field[]> {
    return (await this.run(`SELECT * FROM (\n${select}\n) "q" WHERE 1 = 0`)).fields;
  }

  repeat(sql: string, lists: BindValue[][]): Promise<number> {
    return this.ask('repeat', sql, lists);
  }

  begin(): Promise<void> {
    return this.ask('control', 'beginTransaction');
  }

  end(how: 'commit' | 'rollback'): Promise<void> {
    return this.ask('control', how);
  }

  /** If the driver does not support SERIALIZABLE, it keeps its own isolation level. */
  async serialize(): Promise<void> {
    await this.ask('serialize').catch((error: Error) => this.explain(error) ?? Promise.reject(error));
  }

  close(): Promise<void> {
    return this.ask('control', 'close');
  }

  explain(error: unknown): { message: string; code: string } | undefined {
    if (!(error instanceof DriverError) || CONNECTION_GONE.test(error.state)) return undefined;
    return { message: error.message, code: error.state };
  }
}
