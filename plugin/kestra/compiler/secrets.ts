import { stringsIn } from '../../flow/expression.js';
import type { Flow } from '../../flow/model.js';

/** The Pebble code of each `secret()` and each SECRET input that the data's templates use. */
export function secretsIn(data: unknown, { inputs }: Flow): string[] {
  const texts = stringsIn(data).flatMap(([text]) => text.match(/\{[{%][^]*/) ?? []);
  const calls = new Set(texts.flatMap((text) => text.match(/\bsecret\(\s*(?:key\s*=\s*)?(['"])[\w.-]+\1\s*\)/g) ?? []));
  for (const { id, type } of inputs) {
    const mention = new RegExp(String.raw`\binputs(\.${id}(?![\w-])|\[\s*['"]${id}['"])`);
    if (type === 'SECRET' && texts.some((text) => mention.test(text))) calls.add(`inputs['${id}']`);
  }
  return [...calls];
}
