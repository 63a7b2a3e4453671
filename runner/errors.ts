import { ERROR_CODES, type ErrorCode, type FailureKind } from './error-codes.js';

/** What a failure is about, as far as that is known. The JSON log gives each as a field. */
export interface Subject {
  side?: 'source' | 'target';
  /** As `schema.table`, or the path of a file. */
  table?: string;
  column?: string;
  /** The row's key, as in `id=7`, or else its position. */
  row?: string;
  /** The foreign key that a row breaks, where rowferry checked the key itself. */
  foreignKey?: string;
}

/** A failure whose message is written for the user: it names the cause and the way out. Code reads only its fields. */
export class Failure extends Error {
  constructor(
    readonly code: ErrorCode,
    message: string,
    readonly subject: Subject = {},
    options?: ErrorOptions,
  ) {
    super(message, options);
  }

  get kind(): FailureKind {
    return ERROR_CODES[this.code][0];
  }
}

export type RefusalCode = 'SERVER_REFUSED' | 'PERMISSION_DENIED' | 'LOCK_TIMEOUT' | 'HIDDEN_DATA';

/** A server refused a statement. The connection is still alive. */
export class ServerRefusal extends Failure {
  constructor(
    override readonly code: RefusalCode,
    message: string,
    /** The server's own code, such as an SQLSTATE. */
    readonly serverCode: string,
    subject?: Subject,
    options?: ErrorOptions,
  ) {
    super(code, message, subject, options);
  }

  /** The same refusal with a fuller message, and with whatever more is known of its subject. */
  reworded(message: string, subject: Subject = {}): ServerRefusal {
    return new ServerRefusal(this.code, message, this.serverCode, { ...subject, ...this.subject }, { cause: this });
  }
}

export function isRefusal(error: unknown, ...serverCodes: string[]): boolean {
  return error instanceof ServerRefusal && serverCodes.includes(error.serverCode);
}

/** Undefined if the server refuses the question, as it does to an account without the right to ask. */
export async function unlessRefused<T>(asking: Promise<T> | undefined): Promise<T | undefined> {
  try {
    return await asking;
  } catch (error) {
    if (error instanceof ServerRefusal) return undefined;
    throw error;
  }
}

/** A commit was sent and its reply was lost. */
export class CommitInDoubt extends Failure {
  constructor(message: string, subject?: Subject) {
    super('COMMIT_IN_DOUBT', message, subject);
  }
}

export function messageOf(error: unknown): string {
  // A host with several addresses fails with one error for each, and no message of its own.
  if (error instanceof AggregateError) return error.errors.map(messageOf).join('; ');
  return error instanceof Error ? error.message : String(error);
}

/** Cuts text that may hold users' data, so that a message stays short. */
export function shorten(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length)}...` : text;
}

/** Names a thing or quotes a value in a message. */
export function quoted(text: string): string {
  return JSON.stringify(shorten(text, 64));
}
