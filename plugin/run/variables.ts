import { Failure } from '../../runner/errors.js';
import { asTyped } from '../../runner/job/index.js';
import type { Data } from '../flow/checker.js';

/** Linux limits the size of one environment variable, its name included. */
export const LONGEST_SETTING_BYTES = 131_000;

export function variablesOf(env: Data = {}): Record<string, string> {
  return Object.fromEntries(Object.entries(env).map(([name, value]) => [name, asTyped(value ?? '')]));
}

/** Refuses text that an environment variable cannot hold. `wayOut` says what to do with text that is too long. */
export function checkVariable(name: string, text: string, wayOut: string): void {
  if (text.includes('\0'))
    throw new Failure('INVALID_EXPRESSION', `"${name}" holds a NUL character, which no setting can.`);
  if (Buffer.byteLength(text) > LONGEST_SETTING_BYTES)
    throw new Failure('LIMIT_EXCEEDED', `"${name}" is longer than ${LONGEST_SETTING_BYTES} bytes. ${wayOut}`);
}
