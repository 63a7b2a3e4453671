/**
 * `offered` encrypts if the server can. `trust` encrypts without verifying. `verify-ca` verifies all but the host name.
 */
export type TlsMode = 'off' | 'offered' | 'trust' | 'verify-ca' | 'verify';

/** The modes run from the weakest to the strictest. */
const MODES: [RegExp, TlsMode][] = [
  [/^(disabled?|none|false|0)$/i, 'off'],
  [/^(allow|prefer|preferred)$/i, 'offered'],
  [/^(required?|noverify|skipverify|trust)$/i, 'trust'],
  [/^verifyca$/i, 'verify-ca'],
  [/^(verifyfull|verifyidentity|strict|true|1)$/i, 'verify'],
];

export const modeSpelled = (text: string): TlsMode | undefined =>
  MODES.find(([spelling]) => spelling.test(text.replace(/[\s_-]/g, '')))?.[1];

export const strictness = (mode: TlsMode): number => MODES.findIndex(([, one]) => one === mode);
