import { isData } from '../flow/checker.js';
import { isTemplated } from '../flow/expression.js';

/* Templates that make Kestra hand a value to the runner unchanged. */

export const EXPRESSION = /\{\{((?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^'"])*?)\}\}/g;

const BRACE = "{{ '{' }}";
/** A brace at the end of a value is escaped too, since the text after the expression may start with % or #. */
const ESCAPE_BRACES = `replace({'[{](?![^{%#])': "${BRACE}"}, regexp=true)`;
/** An expression that is inside a tag, or that trims the space around it, cannot be rewritten on its own. */
const BEYOND_EXPRESSIONS = /\{[%#]|\{\{-|-\}\}/;

/** Escapes text so that Kestra will not render it, whatever it holds. */
export function verbatim(text: string): string {
  return text.replace(/\{(?=[{%#])/g, BRACE);
}

/** Pebble's `~` would write a list or a map as Java does, and not as JSON. */
function asText(expression: string): string {
  if (/^secret\([^()]*\)$/.test(expression)) return expression;
  const value = /^[\w.]+$/.test(expression) ? expression : `(${expression})`;
  return `(${value} is iterable or ${value} is map ? ${value} | toJson : '' ~ ${value})`;
}

function rewrite(template: string, text: (part: string) => string, filters: string): string {
  return template
    .split(EXPRESSION)
    .map((part, i) => (i % 2 === 0 ? text(part) : `{{ ${asText(part.trim())} | ${filters} }}`))
    .join('');
}

/** Each expression is encoded once rendered, so that its value cannot end the string. */
function jsonTemplate(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(jsonTemplate).join(', ')}]`;
  if (isData(value)) {
    const entries = Object.entries(value).map(([key, item]) => `${JSON.stringify(key)}: ${jsonTemplate(item)}`);
    return `{ ${entries.join(', ')} }`;
  }
  if (typeof value !== 'string' || !isTemplated(value)) return JSON.stringify(value);
  const unquoted = `toJson | substringAfter('"') | substringBeforeLast('"')`;
  return `"${rewrite(value, (part) => JSON.stringify(part).slice(1, -1), `${unquoted} | ${ESCAPE_BRACES}`)}"`;
}

/**
 * A value for a Docker task's `env`. Kestra renders that twice, in the task and again in its task runner, so the first
 * pass has to leave whatever an expression gives escaped for the second.
 */
export function environmentTemplate(value: unknown): string {
  if (typeof value !== 'string') return jsonTemplate(value);
  return BEYOND_EXPRESSIONS.test(value.replace(/(?<=\{\{-?)[^]*?(?=-?\}\})/g, ' '))
    ? value
    : rewrite(value, (part) => part, ESCAPE_BRACES);
}
