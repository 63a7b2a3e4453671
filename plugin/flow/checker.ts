import { quoted } from '../../runner/errors.js';
import { asTyped, didYouMean } from '../../runner/job/index.js';
import type { Problem } from './document.js';
import { isTemplated, type Path, type Unsupported } from './expression.js';
import { type Field, type FieldType, millisecondsOf, type Shape } from './shapes.js';

export type Data = Record<string, unknown>;

export function isData(value: unknown): value is Data {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

const isScalar = (value: unknown): value is string | number | boolean => typeof value !== 'object';

const EXPECTED = {
  text: 'text',
  count: 'a whole number',
  number: 'a number',
  switch: 'true or false',
  duration: 'an ISO 8601 duration of up to 24 days, such as PT30S',
  texts: 'a list of texts',
  map: 'a mapping',
  tasks: 'a list of tasks',
  any: 'a value',
};

/** The longest wait that a timer takes. */
const LONGEST_MS = 2 ** 31 - 1;

/** Checks data against shapes, and gathers what is wrong and what only Kestra can do. */
export class Checker {
  readonly errors: Problem[] = [];
  readonly kestraOnly: Problem[] = [];

  /** `unknown` says what a property that no shape lists is taken for. */
  constructor(private readonly unknown: 'mistake' | 'needsKestra' = 'mistake') {}

  error(path: Path, message: string): undefined {
    this.errors.push({ path, message });
  }

  onlyKestra(path: Path, what: string, hint = ''): void {
    this.kestraOnly.push({ path, message: `${what} needs Kestra.${hint}` });
  }

  unsupported(path: Path, { message }: Unsupported, hint = ''): void {
    this.onlyKestra(path, message[0].toUpperCase() + message.slice(1), hint);
  }

  #reportUnknown(path: Path, name: string, shape: Shape): void {
    const hint = didYouMean(name, Object.keys(shape));
    if (this.unknown === 'mistake') this.error(path, `Unknown property ${quoted(name)}.${hint}`);
    else this.onlyKestra(path, `The property ${quoted(name)}`, hint);
  }

  /** Returns the valid fields with their values normalised. With `others`, unknown fields are kept as they are. */
  shape(value: unknown, shape: Shape, path: Path, others = false): Data {
    if (!isData(value)) return this.error(path, 'Expected a mapping of names to values.') ?? {};
    const clean: Data = {};
    for (const [name, item] of Object.entries(value)) {
      const field = Object.hasOwn(shape, name) ? shape[name] : undefined;
      if (!field && !others) this.#reportUnknown([...path, name], name, shape);
      else if (item !== null || !field) clean[name] = field ? this.#field(item, field, [...path, name]) : item;
    }
    for (const [name, { required }] of Object.entries(shape)) {
      if (required && (value[name] ?? undefined) === undefined) this.error(path, `${quoted(name)} is missing.`);
    }
    return clean;
  }

  #field(value: unknown, { type, kestraOnly }: Field, path: Path): unknown {
    const name = quoted(String(path.at(-1)));
    if (kestraOnly) this.onlyKestra(path, name);
    if (typeof type === 'object' && 'shape' in type) return this.shape(value, type.shape, path);
    if (typeof type === 'object' && 'listOf' in type) {
      if (!Array.isArray(value)) return this.error(path, `${name} takes a list.`);
      return value.map((item, i) => this.shape(item, type.listOf, [...path, i]));
    }
    const clean = cleaned(value, type);
    if (clean !== undefined) return clean;
    if (typeof value === 'string' && isTemplated(value) && type !== 'duration' && type !== 'tasks') {
      this.onlyKestra(path, `An expression for the whole of ${name}`);
      return value;
    }
    if (typeof type === 'object' && 'oneOf' in type && this.unknown === 'needsKestra') {
      const word = asTyped(value);
      return this.onlyKestra(path, `${quoted(word)} as ${name}`, didYouMean(word, type.oneOf));
    }
    if (typeof type === 'string') return this.error(path, `${name} takes ${EXPECTED[type]}.`);
    if ('expected' in type) return this.error(path, `${name} takes ${type.expected}.`);
    return this.error(
      path,
      `${name} takes one of ${type.oneOf.join(', ')}.${didYouMean(JSON.stringify(value).slice(1, -1), type.oneOf)}`,
    );
  }
}

function cleaned(value: unknown, type: Exclude<FieldType, { shape: Shape } | { listOf: Shape }>): unknown {
  if (type === 'any') return value;
  if (type === 'map') return isData(value) ? value : undefined;
  if (type === 'tasks') return Array.isArray(value) ? value : undefined;
  if (type === 'texts') return Array.isArray(value) && value.every(isScalar) ? value.map(String) : undefined;
  if (!isScalar(value)) return undefined;
  const text = String(value);
  if (typeof type === 'object') {
    if ('oneOf' in type) return type.oneOf.find((word) => word.toLowerCase() === text.toLowerCase());
    return type.pattern.test(text) ? text : undefined;
  }
  switch (type) {
    case 'text':
      return text;
    case 'count':
      return /^\d{1,9}$/.test(text) ? Number(text) : undefined;
    case 'number':
      return text.trim() !== '' && Number.isFinite(Number(text)) ? Number(text) : undefined;
    case 'switch':
      return /^(true|yes)$/i.test(text) ? true : /^(false|no)$/i.test(text) ? false : undefined;
    case 'duration':
      return millisecondsOf(text) > 0 && millisecondsOf(text) <= LONGEST_MS ? text.toUpperCase() : undefined;
  }
}
