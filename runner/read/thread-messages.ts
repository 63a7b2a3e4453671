import type { ErrorCode } from '../error-codes.js';
import { Failure, messageOf, type RefusalCode, ServerRefusal, type Subject } from '../errors.js';
import type { SqlLane } from './lane.js';
import type { EncodedBatch } from './row-path.js';

export interface PlainError {
  message: string;
  /** This is absent for an error that is not a `Failure`. */
  failure?: { code: ErrorCode; subject: Subject };
  refusal?: { code: RefusalCode; subject: Subject; serverCode: string };
}

export type Request = { id: number; method: keyof SqlLane; args: unknown[] } | { abort: PlainError };

/** The answer to `next`. */
export interface Delivery {
  batches: EncodedBatch[];
  ended: boolean;
}

/** The id 0 answers the start of the thread. `aborted` reports a failure between two requests, which ends the lane. */
export type Reply = { id: number; value?: unknown; error?: PlainError } | { aborted: PlainError };

/** An error loses its class when it is sent between threads, so its fields are sent as plain data. */
export function toPlain(error: unknown): PlainError {
  const message = messageOf(error);
  if (error instanceof ServerRefusal)
    return { message, refusal: { code: error.code, subject: error.subject, serverCode: error.serverCode } };
  return error instanceof Failure ? { message, failure: { code: error.code, subject: error.subject } } : { message };
}

export function fromPlain({ message, failure, refusal }: PlainError): Error {
  if (refusal) return new ServerRefusal(refusal.code, message, refusal.serverCode, refusal.subject);
  return failure ? new Failure(failure.code, message, failure.subject) : new Error(message);
}
