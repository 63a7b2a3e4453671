/* Reads numbers as people and spreadsheets write them. */

export type DecimalMark = '.' | ',';

/** Thousands are set apart by the other mark, a space or an apostrophe. India groups the higher digits in pairs. */
function numberPattern(mark: string, other: string): RegExp {
  const grouped = String.raw`[1-9](?:\d{0,2}([${other} \u00a0\u202f\u2009'\u2019])\d{3}(?:\2\d{3})*|\d?(?:[${other}]\d\d)+[${other}]\d{3})`;
  return new RegExp(String.raw`^(?=[${mark}]?\d)(\d*|${grouped})(?:[${mark}](\d+))?(e[+-]?\d+)?$`, 'i');
}

const NUMBER = { '.': numberPattern('.', ','), ',': numberPattern(',', '.') };
/** Accountants put a negative number in parentheses, and SAP puts the minus after it. */
const NEGATIVE = /^(?:[-−](.*)|\((.*)\)|(.*)-)$/s;

/**
 * Rewrites a number with a point and without grouping. Undefined unless the text is a number with that decimal mark.
 */
export function readNumber(text: string, mark: DecimalMark): string | undefined {
  const negative = NEGATIVE.exec(text);
  const parts = NUMBER[mark].exec(negative ? (negative[1] ?? negative[2] ?? negative[3]) : text.replace(/^\+/, ''));
  if (!parts) return undefined;
  const [, whole, , fraction, exponent = ''] = parts;
  const digits = whole.replace(/\D/g, '');
  if (exponent && digits !== whole) return undefined;
  return `${negative ? '-' : ''}${digits || '0'}${fraction ? `.${fraction}` : ''}${exponent}`;
}
