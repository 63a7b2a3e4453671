import { createHash } from 'node:crypto';

/** Gives the SHA-256 of the parts' JSON. Stored state holds these digests, so the method must never change. */
export function digest(...parts: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex');
}

export const shortDigest = (...parts: unknown[]): string => digest(...parts).slice(0, 12);
