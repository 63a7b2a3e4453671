import fc from 'fast-check';
import { expect, test } from 'vitest';
import { quoted } from '../../runner/errors.js';
import { Redactor } from '../../runner/log/redaction.js';

function masking(secret: string): (text: string) => string {
  const redactor = new Redactor();
  redactor.add(secret);
  return (text) => redactor.mask(text);
}

const bytesAs = (spell: (byte: number) => string) => (text: string) =>
  text.replace(/[^ -~]+/g, (run) => [...Buffer.from(run)].map(spell).join(''));

const ESCAPES: Record<string, (text: string) => string> = {
  json: (text) => JSON.stringify(text).slice(1, -1),
  asciiJson: (text) =>
    ESCAPES.json(text).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`),
  jsonWithSlashes: (text) => ESCAPES.json(text).replaceAll('/', '\\/'),
  sqlString: (text) => text.replaceAll("'", "''"),
  csvOrName: (text) => text.replaceAll('"', '""'),
  mysqlName: (text) => text.replaceAll('`', '``'),
  sqlServerName: (text) => text.replaceAll(']', ']]'),
  mysqlString: (text) => text.replace(/['"\\]/g, '\\$&').replaceAll('\n', '\\n'),
  mysqlError: bytesAs((byte) => `\\x${byte.toString(16).padStart(2, '0').toUpperCase()}`),
  bytea: bytesAs((byte) => `\\${byte.toString(8).padStart(3, '0')}`),
  shell: (text) => text.replaceAll("'", "'\\''"),
};

test('masks a secret under any three layers of escaping', () => {
  const middle = fc.string({ unit: fc.constantFrom(...`"'\`]\\/|-\n\té😀nu `), minLength: 1, maxLength: 8 });
  const layers = fc.array(fc.constantFrom(...Object.keys(ESCAPES)), { maxLength: 3 });
  fc.assert(
    fc.property(middle, layers, (marks, names) => {
      const secret = `Zq7xK${marks}Vw3mT`;
      const escaped = names.reduce((text, name) => ESCAPES[name](text), secret);
      expect(masking(secret)(`before <${escaped}> after`)).toBe('before <xxxxx> after');
    }),
    { numRuns: 3000 },
  );
});

test.for([
  ['in XML', `a"b<c>&d'e`, 'a&quot;b&lt;c&gt;&amp;d&#39;e'],
  ['partly percent-encoded', 'a/b c@é!d', 'a/b%20c@%C3%A9!d'],
  ['without the line break that ends its file', 'Zq7xKVw3mT\n', 'Zq7xKVw3mT'],
])('masks a secret %s', ([, secret, text]) => {
  expect(masking(secret)(`(${text})`)).toBe('(xxxxx)');
});

test('masks the start of an escaped secret in a value that is cut short', () => {
  const secret = `Zq"7xK${'w'.repeat(80)}`;
  expect(masking(secret)(quoted(JSON.stringify({ key: secret })))).toBe('"{\\"key\\":\\"xxxxx..."');
});

test.for(['Zq7xK"', '"Zq7xK'])('keeps JSON valid around the secret %s', (secret) => {
  expect(masking(secret)(JSON.stringify({ key: secret }))).toBe('{"key":"xxxxx"}');
});

test('leaves text as it is that only resembles a secret', () => {
  const text = String.raw`shop.orders "shop_orders" 100% C:\new &amp; ''`;
  expect(masking('shop-orders')(text)).toBe(text);
});

test('is not slowed by a long run of backslashes', () => {
  const text = `${'\\'.repeat(200_000)}!`;
  expect(masking('Zq7xK"Vw3mT')(text)).toBe(text);
});
