import { Failure } from '../../runner/errors.js';

/** Linux limits the size of one environment variable, its name included. */
export const LONGEST_SETTING_BYTES = 131_000;

/** Refuses text that an environment variable cannot hold. `wayOut` says what to do with text that is too long. */
export function checkVariable(name: string, text: string, wayOut: string): void {
  if (text.includes('\0'))
    throw new Failure('INVALID_EXPRESSION', `"${name}" holds a NUL character, which no setting can.`);
  if (Buffer.byteLength(text) > LONGEST_SETTING_BYTES)
    throw new Failure('LIMIT_EXCEEDED', `"${name}" is longer than ${LONGEST_SETTING_BYTES} bytes. ${wayOut}`);
}
