import { harmless, keeps, type Rule, SERVER_RULES, switches, TRUSTS } from '../../connection/index.js';

const PLAIN = { tlsSwitch: 'off', extras: { protocol: 'http' } };
const SECURE = { extras: { protocol: 'https', secure: 'true' } };

/** The .NET drivers ask for TLS with `Protocol`, and the Go and Python ones with `secure`. */
export const parameters: Rule[] = [
  {
    names: 'Protocol',
    read: (value) => ({ http: PLAIN, https: SECURE })[value.toLowerCase()] ?? 'takes http or https.',
  },
  switches('secure', SECURE, PLAIN),
  switches('skip_verify, SkipServerCertificateValidation', TRUSTS, {}),
  switches('verify', {}, TRUSTS),
  keeps('Path'),
  harmless(
    'decompress, compress_algorithm, UseSession, SessionId, UseCustomDecimals, UseServerTimezone, send_receive_timeout',
  ),
  ...SERVER_RULES,
];
