import { styleText } from 'node:util';
import stringWidth from 'string-width';
import { escapeField, unicodeEscape } from '../../runner/log/index.js';
import type { Tone } from '../report/wording.js';

export type Paint = (tone: Tone, text: string) => string;

const COLOURS = { good: 'green', warning: 'yellow', bad: 'red', busy: 'cyan', quiet: 'dim' } as const;

/** Node's test for colours knows NO_COLOR, FORCE_COLOR and TERM. */
export function paintFor(stream: NodeJS.WriteStream): Paint {
  return stream.isTTY && stream.hasColors()
    ? (tone, text) => text && styleText(COLOURS[tone], text)
    : (_, text) => text;
}

/** Escapes whatever would control the terminal, or reorder the text around it. */
export function printable(text: string): string {
  return escapeField(text).replace(/\p{Bidi_Control}/gu, unicodeEscape);
}

/** Pads by the columns that the text takes, which colours do not add to and wide characters do. */
export function padded(text: string, width: number, side: 'left' | 'right' = 'left'): string {
  const padding = ' '.repeat(Math.max(width - stringWidth(text), 0));
  return side === 'left' ? text + padding : padding + text;
}

export const widest = (texts: string[]): number => texts.reduce((most, text) => Math.max(most, stringWidth(text)), 0);
