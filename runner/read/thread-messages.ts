import type { ErrorCode } from '../error-codes.js';
import { CommitInDoubt, Failure, messageOf, type RefusalCode, ServerRefusal, type Subject } from '../errors.js';
import type { EncodedBatch } from './row-path.js';

export interface PlainError {
  message: string;
  /** This is absent for an error that is not a `Failure`. */
  failure?: { code: ErrorCode; subject: Subject };
  refusal?: { code: RefusalCode; subject: Subject; serverCode: string };
}

/** What to make on a thread: a lane, or the writer of the lane whose number is `beside`. */
export interface Making {
  kind: 'lane' | 'writer';
  setup: unknown;
  beside?: number;
}

/** Every message names the `object` on the thread that it concerns. */
export type Request = { object: number } & (
  { id: number; make: Making } | { id: number; method: string; args: unknown[] } | { abort: PlainError }
);

/** The answer to `next`. */
export interface Delivery {
  batches: EncodedBatch[];
  ended: boolean;
}

/** `aborted` reports a failure that ends the object, and `note` something that happened during a call. */
export type Reply = { object: number } & (
  { id: number; value?: unknown; error?: PlainError } | { aborted: PlainError } | { note: unknown }
);

/** An error loses its class when it is sent between threads, so its fields are sent as plain data. */
export function toPlain(error: unknown): PlainError {
  const message = messageOf(error);
  if (error instanceof ServerRefusal)
    return { message, refusal: { code: error.code, subject: error.subject, serverCode: error.serverCode } };
  return error instanceof Failure ? { message, failure: { code: error.code, subject: error.subject } } : { message };
}

export function fromPlain({ message, failure, refusal }: PlainError): Error {
  if (refusal) return new ServerRefusal(refusal.code, message, refusal.serverCode, refusal.subject);
  if (failure?.code === 'COMMIT_IN_DOUBT') return new CommitInDoubt(message, failure.subject);
  return failure ? new Failure(failure.code, message, failure.subject) : new Error(message);
}
