import { createHash } from 'node:crypto';

export function digest(...parts: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex');
}

export const shortDigest = (...parts: unknown[]): string => digest(...parts).slice(0, 12);
