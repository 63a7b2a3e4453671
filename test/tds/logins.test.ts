import { createHmac } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { Certificates } from '../support/certificates.js';
import { Database, type Flags, postgres, rowferry, serverUrl, transferArgs } from '../support/index.js';
import { LOGIN, SSPI } from '../support/tds/packets.js';
import { type Behaviour, StandIn } from '../support/tds/stand-in.js';
import { table } from '../support/tds/table.js';
import { FAILED, done, error, result, token } from '../support/tds/tokens.js';
import { bytes, hex, int, longText, sqlType, utf16 } from '../support/tds/types.js';

/* The command against a stand-in server, which shows what the client sends and nothing of SQL Server. */

const certificates = new Certificates();
const CA = certificates.path('ca.crt');
let target: Database;

beforeAll(async () => {
  certificates.authority('ca');
  certificates.authority('other');
  certificates.issue('right', 'ca', 'right', 'IP:127.0.0.1');
  certificates.issue('misnamed', 'ca', 'localhost', 'DNS:localhost');
  target = await Database.create(postgres, serverUrl(postgres));
  await target.run('CREATE TABLE t (id int)');
});
afterAll(async () => {
  certificates.remove();
  await target.drop();
});

const oneRow = table({ id: 'int' }, () => result([sqlType('int')], [['1']]));
const holding = (name: string, first = false) => ({
  key: certificates.text(`${name}.key`),
  cert: certificates.text(`${name}.crt`),
  first,
});

async function start({ tls, answer }: Behaviour = {}): Promise<StandIn> {
  const standIn = await StandIn.start({ tls, answer: (request) => answer?.(request) ?? oneRow(request) });
  onTestFinished(() => standIn.stop());
  return standIn;
}

function connect(settings: string, flags: Flags = {}) {
  const source = { source: undefined, sourceconnectiontype: 'mssql', sourceconnectstring: settings };
  return rowferry(transferArgs(target, target, { ...source, sourcetable: 't', ...flags }));
}

const at = ({ port }: StandIn, more = '') => `Server=127.0.0.1,${port};UID=app;PWD=Pw-of-the-app;${more}`;

interface TlsCase {
  name: string;
  certificate?: string;
  settings?: string;
  flags?: Flags;
}

describe('TLS', () => {
  const run = async ({ certificate, settings, flags }: TlsCase) => {
    const standIn = await start({ tls: certificate ? holding(certificate, settings?.includes('Strict')) : undefined });
    return { standIn, run: await connect(at(standIn, settings), flags) };
  };

  test.each<TlsCase>([
    { name: 'declines TLS under verify', flags: { sourcetls: 'verify' } },
    { name: 'declines TLS under trust', flags: { sourcetls: 'trust' } },
    {
      name: 'has a certificate from another authority',
      certificate: 'right',
      flags: { sourceca: certificates.path('other.crt') },
    },
    {
      name: 'has an unknown authority and another name',
      certificate: 'misnamed',
      settings: 'Encrypt=True;HostNameInCertificate=localhost',
    },
    { name: 'has a certificate for another name', certificate: 'misnamed', flags: { sourceca: CA } },
    {
      name: 'has a certificate for another name under TDS 8',
      certificate: 'misnamed',
      settings: 'Encrypt=Strict',
      flags: { sourceca: CA },
    },
  ])('no login goes to a server that $name', async (given) => {
    const { standIn, run: refused } = await run(given);
    expect(refused.expectExit(12).error).toContain(given.certificate ? '--sourceca' : '--sourcetls off');
    expect(standIn.logins).toEqual([]);
  });

  test.each<TlsCase>([
    { name: 'verified by address', certificate: 'right', flags: { sourceca: CA } },
    {
      name: 'verified by a given name',
      certificate: 'misnamed',
      settings: 'HostNameInCertificate=localhost',
      flags: { sourceca: CA },
    },
    { name: 'offered on loopback', certificate: 'misnamed' },
    { name: 'first, under TDS 8', certificate: 'right', settings: 'Encrypt=Strict', flags: { sourceca: CA } },
  ])('the login is encrypted when TLS is $name', async (given) => {
    const { standIn, run: passed } = await run(given);
    expect(passed.expectExit(0).chunks).toEqual([1]);
    expect(new Set(standIn.logins.map(({ encrypted }) => encrypted))).toEqual(new Set([true]));
  });

  test('a server that the first one redirects to must encrypt too', async () => {
    const second = await start();
    const route = bytes(0, int(second.port, 2), longText('127.0.0.1'));
    const redirect = bytes(
      token(0xad, 1, hex('74000004'), 0, int(0, 4)),
      token(0xe3, 20, int(route.length, 2), route, int(0, 2)),
      done(),
    );
    const first = await start({ tls: holding('right'), answer: ({ type }) => (type === LOGIN ? redirect : undefined) });
    expect((await connect(at(first), { sourceca: CA })).expectExit(12).error).toContain('does not offer TLS');
    expect(second.requests).toHaveLength(1);
    expect(second.logins).toEqual([]);
  });
});

test('a refused login gives every reason', async () => {
  const refusal = bytes(
    error(4060, 'Cannot open database "shop".', 11),
    error(18456, 'Login failed.', 14),
    done(FAILED),
  );
  const standIn = await start({ answer: ({ type }) => (type === LOGIN ? refusal : undefined) });
  expect((await connect(at(standIn))).expectExit(12).error).toMatch(
    /Cannot open database "shop"\. Login failed\. Check the database's name/,
  );
});

test('DOMAIN\\name answers an NTLM challenge, and sends no password', async () => {
  const nonce = hex('0123456789abcdef');
  const none = bytes(int(0, 4), int(56, 4));
  const challenge = token(
    0xed,
    Buffer.from('NTLMSSP\0'),
    int(2, 4),
    none,
    int(0x8201, 4),
    nonce,
    int(0, 8),
    none,
    int(0, 8),
  );
  const standIn = await start({ answer: ({ type }) => (type === LOGIN ? challenge : undefined) });
  (await connect(`Server=127.0.0.1,${standIn.port};UID=CORP\\ann;PWD=password`)).expectExit(0);

  const { payload } = standIn.requests.find(({ type }) => type === SSPI)!;
  const field = (at: number) => payload.subarray(payload.readUInt32LE(at + 4)).subarray(0, payload.readUInt16LE(at));
  expect([field(28), field(36)]).toEqual([utf16('CORP'), utf16('ann')]);
  // The LMv2 response of [MS-NLMP] 3.3.2. Node has no MD4, so the password's hash is written out.
  const hmac = (key: Buffer, data: Buffer) => createHmac('md5', key).update(data).digest();
  const key = hmac(hex('8846f7eaee8fb117ad06bdd830b7586c'), utf16('ANNCORP'));
  expect(field(12).subarray(0, 16)).toEqual(hmac(key, bytes(nonce, field(12).subarray(16))));
  const PASSWORD_LENGTH = 46;
  expect(standIn.logins[0].payload.readUInt16LE(PASSWORD_LENGTH)).toBe(0);
});

test('host\\instance asks the browser service for its port, unless a port is given', async ({ skip }) => {
  const browser = createSocket('udp4');
  onTestFinished(() => void browser.close());
  await once(browser.bind(1434, '127.0.0.1'), 'listening').catch(() => skip('UDP port 1434 cannot be bound'));
  const [other, wanted] = [await start(), await start()];
  const entry = (name: string, { port }: StandIn) =>
    `ServerName;HERE;InstanceName;${name};IsClustered;No;Version;16.0;tcp;${port};;`;
  const list = Buffer.from(entry('OTHER', other) + entry('SALES', wanted));
  browser.on('message', (_, { port, address }) => browser.send(bytes(5, int(list.length, 2), list), port, address));
  const named = (instance: string) => connect(`Server=127.0.0.1\\${instance};UID=app;PWD=Pw-of-the-app`);

  (await named('sales')).expectExit(0);
  expect([other.logins.length, wanted.logins.length > 0]).toEqual([0, true]);
  (await named(`sales,${other.port}`)).expectExit(0);
  expect(other.logins).not.toEqual([]);
  expect((await named('absent')).expectExit(12).error).toContain('Port for absent not found');
});
