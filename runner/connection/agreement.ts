import { modeSpelled, strictness } from './tls-modes.js';

/* Drivers have several names for one setting, and an address that has served several drivers may hold more than one. */

const folded = (value: string): string => value.toLowerCase().replace(/\W|_/g, '');

const asSwitch = (value: string): string =>
  folded(value)
    .replace(/^(yes|1|sspi|mandatory)$/, 'true')
    .replace(/^(no|0|optional)$/, 'false');

/** Any other setting, such as a password or a path, must be repeated exactly. */
const NORMAL_FORMS: Record<string, ((value: string) => string) | undefined> = {
  host: (value) => value.toLowerCase(),
  searchPath: (value) => value.replace(/^"([a-z_][a-z\d_]*)"$/, '$1'),
  encrypt: asSwitch,
  integratedsecurity: asSwitch,
  authentication: folded,
  clientencoding: (value) => folded(value).replace(/^unicode$/, 'utf8'),
};

function stricterMode(one: string, other: string): string | undefined {
  const [a, b] = [modeSpelled(one), modeSpelled(other)];
  if (!a || !b || (a === 'off') !== (b === 'off')) return undefined;
  // The two name one mode. `require` is kept, because unlike its synonyms it verifies once it has a certificate
  // authority.
  if (a === b) return /^req/i.test(other) ? other : one;
  return strictness(a) > strictness(b) ? one : other;
}

/**
 * Returns the value that satisfies both, which for TLS is the stricter one. Undefined if they contradict each other.
 */
export function agreed(setting: string, one: string, other: string): string | undefined {
  if (one === other) return one;
  if (setting === 'tlsMode') return stricterMode(one, other);
  if (setting === 'tlsSwitch') return [one, other].includes('off') ? undefined : 'verify';
  const normal = NORMAL_FORMS[setting];
  return normal && normal(one) === normal(other) ? one : undefined;
}
