/** The six fields that every line of the log has. */
export interface LogRecord {
  time: string;
  application: string;
  runId: string;
  level: string;
  target: string;
  message: string;
}

export const SEPARATOR = ' -|- ';

const SHORT_ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

export function unicodeEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** Escapes whatever a reader could take for the end of a line or of a field, and whatever controls a terminal. */
export function escapeField(text: string): string {
  return text
    .replace(/[\p{Cc}\u2028\u2029]/gu, (character) => SHORT_ESCAPES[character] ?? unicodeEscape(character))
    .replace(/(?<=-)\|(?=-)/g, '\\|');
}

/** Writes JSON in a form that `escapeField` does not turn into invalid JSON. */
export function jsonInLine(value: unknown): string {
  return JSON.stringify(value).replace(/\|/g, unicodeEscape);
}

export function formatLine({ time, application, runId, level, target, message }: LogRecord): string {
  return [time.replace('Z', ' +00:00'), application, runId, level, target, message].map(escapeField).join(SEPARATOR);
}
