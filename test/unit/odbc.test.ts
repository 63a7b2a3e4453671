import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { withoutLengths } from '../../runner/engines/generic-sql/reader.js';
import { columnOf, text, timestamp, UNLISTED } from '../../runner/engines/generic-sql/types.js';
import { loginOf } from '../../runner/engines/odbc/connect.js';
import { db2 } from '../../runner/engines/odbc/profiles/db2.js';
import { netezza } from '../../runner/engines/odbc/profiles/netezza.js';
import { postgres } from '../../runner/engines/odbc/profiles/postgres.js';
import { standard } from '../../runner/engines/odbc/profiles/standard.js';
import { teradata } from '../../runner/engines/odbc/profiles/teradata.js';
import { resolveEndpoint } from '../../runner/engines/resolve-endpoint.js';
import type { RunSettings } from '../../runner/job/common.js';
import { chooseSplit } from '../../runner/split/choose.js';
import { type ColumnType, integerOfBits } from '../../runner/types/column.js';

/* Nothing here connects. For Netezza, Teradata and Db2 it shows what is sent, and not that a server takes it. */

const PROFILES = [standard, postgres, netezza, teradata, db2];

const folder = mkdtempSync(join(tmpdir(), 'rowferry-odbc-'));
writeFileSync(
  join(folder, 'odbcinst.ini'),
  '[NetezzaSQL]\nDriver=/nz/libnzodbc.so\n[Warehouse]\nDriver = /td/tdataodbc_sb64.so\n[IBM DB2]\nDriver=/ibm/libdb2o.so\n',
);
writeFileSync(
  join(folder, 'odbc.ini'),
  '[dw]\nDriver=Warehouse\nDBCName=td.test\nPassword=in-the-file\nSSLMode=Require\n',
);
vi.stubEnv('ODBCSYSINI', folder).stubEnv('ODBCINI', join(folder, 'none'));
afterAll(() => rmSync(folder, { recursive: true }));

async function login(flags: Record<string, string>) {
  const secrets: unknown[] = [];
  const job = { lockTimeout: 1, stallTimeout: 1, ...flags } as unknown as RunSettings;
  const endpoint = await resolveEndpoint(job, 'target', { add: (secret) => secret && secrets.push(secret) });
  const profile = PROFILES.find(({ name }) => name === endpoint.engine)!;
  return {
    endpoint,
    secrets,
    string: loginOf(profile, endpoint, endpoint.tls.mode === 'verify' ? 'ca.pem' : '').connectionString,
  };
}

describe('addresses', () => {
  const server = { targetServer: 'db.test', targetUser: 'app', targetPassword: 'p;w', targetDatabase: 'shop' };

  test.for<[Record<string, string>, string]>([
    [
      { targetConnectionType: 'nzbulk', ...server },
      'Driver=NetezzaSQL;Servername=db.test;Port=5480;UID=app;PWD={p;w};Database=shop;SecurityLevel=onlySecured;CaCertFile=ca.pem',
    ],
    [
      { targetConnectionType: 'teradata', ...server, targetTls: 'off' },
      'Driver=Warehouse;DBCName=db.test;TDMSTPortNumber=1025;UID=app;PWD={p;w};Database=shop;CharacterSet=UTF8;DateTimeFormat=AAA;SessionMode=ANSI;SSLMode=Disable',
    ],
    [
      { target: 'db2://app:pw@db.test:50001/shop' },
      'Driver=IBM DB2;Hostname=db.test;Port=50001;UID=app;PWD=pw;Database=shop;LongDataCompat=1;Protocol=TCPIP;Security=SSL;SSLServerCertificate=ca.pem;SSLClientHostnameValidation=Basic',
    ],
    [{ targetDsn: 'dw' }, 'DSN=dw;CharacterSet=UTF8;DateTimeFormat=AAA;SessionMode=ANSI;SSLCA=ca.pem'],
    [
      { target: 'Driver={Other}; Server=db.test; Encrypt=yes;', targetUser: 'app' },
      'Driver={Other};Server=db.test;Encrypt=yes;UID=app',
    ],
    [{ target: 'odbc:Driver=Other;Database=/data/a.db' }, 'Driver=Other;Database=/data/a.db'],
  ])('%j', async ([flags, string]) => {
    expect((await login(flags)).string).toBe(string);
  });

  test('secrets are known wherever they stand, and the shown address has none', async () => {
    const { endpoint, secrets } = await login({ target: 'DSN=dw;pwd = {a}};b};Token=t0ken;KeyStorePwd=k3y' });
    expect(secrets).toEqual(expect.arrayContaining(['a};b', 't0ken', 'k3y', 'in-the-file']));
    expect(endpoint.location).toBe('DSN dw');
  });

  test.for<[Record<string, string>, RegExp]>([
    [{ target: 'Driver=Other;Server=db.test' }, /needs TLS.*--targettls off/],
    [{ target: 'odbc:DSN=dw;PWD={unclosed' }, /^An ODBC address(?!.*unclosed)/],
    [{ targetConnectionType: 'odbc', targetServer: 'db.test' }, /--targetdsn/],
  ])('%j is refused', async ([flags, reason]) => {
    await expect(login(flags)).rejects.toThrow(reason);
  });
});

const NEUTRAL: ColumnType[] = [
  { kind: 'boolean' },
  integerOfBits(64),
  { kind: 'decimal', precision: 31, scale: 9 },
  { kind: 'decimal', precision: 65, scale: 30 },
  { kind: 'float', bits: 32 },
  { kind: 'float', bits: 64 },
  text(),
  text({ maxChars: 5, padded: true }),
  { kind: 'binary' },
  { kind: 'binary', maxBytes: 16 },
  timestamp(6, 'utc'),
  timestamp(0, 'none'),
];

test.for(PROFILES)('$name reads each type that it creates as the kind that it stands for', (profile) => {
  for (const [type, isKey] of NEUTRAL.flatMap((one) => [[one, true] as const, [one, false] as const])) {
    const made = columnOf(profile, { name: 'c', native: profile.design(type, isKey) }, '');
    expect(made.codec, made.native).not.toBe(UNLISTED);
    expect(made.type.kind, made.native).toBe(made.native === 'BYTEINT' ? 'integer' : type.kind);
    if (type.kind === 'timestamp' && type.zone === 'utc') expect(made.type).not.toMatchObject({ zone: 'none' });
  }
});

test('a value that falls short of its length is refused, however the server counts', () => {
  const column = columnOf(standard, { name: 'c', native: 'VARCHAR(9)' }, '');
  const check = (length: number, value: string | null) => withoutLengths(standard, [column], [length, value], 7);
  expect([check(2, 'a😀'), check(3, 'a😀'), check(1, 'a  ')]).toEqual([['a😀'], ['a😀'], ['a  ']]);
  expect(() => check(3, 'a')).toThrow(/"c", row 7.*length 3.*NUL/);
  expect(() => check(3, '😀😀')).toThrow(/cut/);
  expect(() => check(3, null)).toThrow(/cut/);
});

test('a type that has no exact route is refused, naming the way out', () => {
  const column = columnOf(teradata, { name: 'span', native: 'PERIOD(DATE)' }, '');
  expect(() => teradata.dialect.selectValue(column)).toThrow(/"span".*PERIOD.*--query/);
});

test('NZDataSlice gives each remainder a chunk, and only on Netezza', async () => {
  const name = { schema: 'S', name: 'T' };
  const table = { name, columns: [], primaryKey: [], addressable: true };
  const request = { method: 'NZDataSlice', readers: 2, insists: true, varies: false, table } as const;
  expect(chooseSplit(netezza.dialect, request)).toMatchObject({ method: 'Physical', count: 2 });
  expect(() => chooseSplit(teradata.dialect, request)).toThrow(/only with Netezza/);
  const chunks = await netezza.dialect.physical!.chunks(name, 2, () => Promise.resolve([]));
  expect(chunks.map(({ condition }) => condition)).toEqual(['MOD(DATASLICEID, 2) = 0', 'MOD(DATASLICEID, 2) = 1']);
});
