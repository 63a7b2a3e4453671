import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { connectFailure } from '../../../runner/connection/connect-failure.js';
import { resolveEndpoint } from '../../../runner/engines/resolve-endpoint.js';
import { parseQueryJob } from '../../../runner/job/query.js';

/** Nothing connects. A string that is no URL starts with its connection type. */
function accessOf(address: string) {
  const [, targetConnectionType, targetConnectString] = /^(\w+): (.*)$/.exec(address) ?? [];
  const flags = targetConnectString ? { targetConnectionType, targetConnectString } : { target: address };
  return resolveEndpoint(parseQueryJob({ sql: 'x', ...flags }), 'target', new Set());
}

let home: string;
beforeEach(() => {
  home = mkdtempSync(join(tmpdir(), 'rowferry-home-'));
  for (const name of Object.keys(process.env))
    if (/^(PG|MYSQL_|SQLCMD|CLICKHOUSE_)/.test(name)) vi.stubEnv(name, undefined);
  vi.stubEnv('HOME', home);
  return () => {
    vi.unstubAllEnvs();
    rmSync(home, { recursive: true });
  };
});

describe('an address in the form that a console or a driver gives', () => {
  test.for([
    ['postgresql://u:p@db.test/shop?sslmode=require&channel_binding=require', 'trust'],
    [
      'postgres://u.ref:p@db.test:6543/shop?sslmode=require&supa=base-pooler.x&pgbouncer=true&connection_limit=1',
      'trust',
    ],
    ['postgresql://u:p@db.test/shop?sslmode=verify-full&options=--cluster%3Dshop-1&sslrootcert=system', 'verify'],
    ['postgres://u:p@db.test/shop?ssl=true&sslmode=require&options=-c%20statement_timeout=0&schema=public', 'trust'],
    [
      'postgres://db.test/shop?user=u@corp&password=p&connect_timeout=10&ApplicationName=x&gssencmode=disable',
      'verify',
    ],
    ['pgsql: host=db.test port=5432 dbname=shop user=u password=p sslmode=require keepalives=1', 'trust'],
    ['pgsql: Server=db.test;Database=shop;Port=5432;User Id=u;Password=p=;Ssl Mode=Require;', 'trust'],
    [
      'pgcopy: Host=db.test;Port=5432;Database=shop;Trust Server Certificate=True;Application Name=FastTransfer;Timeout=15;Command Timeout=10800;Username=u;Password=p',
      'trust',
    ],
    ['adbc_pgsql: uri=postgresql://u:p@db.test:5432/shop?sslmode=disable', 'off'],
    ['mysql://u:p@db.test:25060/shop?ssl-mode=REQUIRED&reconnect=true', 'trust'],
    ['mysql://u:p@db.test/shop?ssl={"rejectUnauthorized":true}', 'verify'],
    ['mysql://u:p@db.test/shop?sslaccept=strict', 'verify'],
    ['mysql://u:p@db.test/shop?useSSL=true&requireSSL=false&serverTimezone=UTC&characterEncoding=utf8', 'verify'],
    ['mysql://u:p@db.test/shop?useSSL=true&verifyServerCertificate=false', 'trust'],
    ['mysql://u:p@db.test/shop?useSSL=false&allowPublicKeyRetrieval=true', 'off'],
    ['mysql://u:p@db.test/shop?tls=skip-verify&parseTime=true&charset=utf8mb4&loc=Local', 'trust'],
    [
      'mysqlbulk: Server=db.test;Database=shop;Uid=u;Pwd=p;SslMode=Required;AllowLoadLocalInfile=true;Convert Zero Datetime=True',
      'trust',
    ],
    [
      'mssql: Server=tcp:db.test,1433;Initial Catalog=shop;Persist Security Info=False;User ID=u;Password=p;MultipleActiveResultSets=False;Encrypt=True;TrustServerCertificate=False;Connection Timeout=30;',
      'verify',
    ],
    [
      'mssql: Data Source=db.test;Initial Catalog=shop;User ID=u;Password=p;Connect Timeout=120;Encrypt=True;Trust Server Certificate=True;Application Name=FastTransfer;Application Intent=ReadOnly;Command Timeout=10800',
      'trust',
    ],
    [
      'mssql: Driver={ODBC Driver 18 for SQL Server};Server=tcp:db.test,1433;Database=shop;Uid=u;Pwd={p;};Encrypt=yes;TrustServerCertificate=no',
      'verify',
    ],
    [
      'msoledbsql: Provider=MSOLEDBSQL;Data Source=db.test;Initial Catalog=shop;Integrated Security=SSPI;Use Encryption for Data=True',
      'verify',
    ],
    ['sqlserver://u:p@db.test?database=shop&encrypt=true&hostNameInCertificate=*.db.test&loginTimeout=30', 'verify'],
    [
      'oraodp: Data Source=db.test:1522/shop?retry_count=20&retry_delay=3;User Id=u;Password=p;Pooling=false;Statement Cache Size=20',
      'verify',
    ],
    ['clickhouse: Host=db.test;Protocol=https;Port=8443;Username=u;Password=p;Database=shop;Compress=true', 'verify'],
    ['clickhouse://u:p@db.test:8443/shop?secure=true&skip_verify=true&dial_timeout=10s', 'trust'],
    [
      'hana: Server=db.test:443;UserID=u;Password=p;databaseName=shop;encrypt=true;sslValidateCertificate=false',
      'trust',
    ],
    ['teradata: Data Source=db.test;Database=shop;User Id=u;Password=p;Connection Pooling=False', 'verify'],
    ['mysql://db.test/shop?ssl=true&useSSL=true&sslaccept=strict&ssl_verify_cert=true', 'verify'],
    ['mysql://db.test/shop?ssl=no-verify&sslaccept=strict', 'verify'],
    ['postgres://db.test/shop?ssl=no-verify&sslmode=require', 'trust'],
    ['postgres://db.test/shop?sslmode=verify-full&ssl=no-verify', 'verify'],
    ['postgres://db.test/shop?sslmode=verify-full&sslmode=disable', 'off'],
    ['postgres://db.test/shop?schema=public&currentSchema=public', 'verify'],
    ['pgsql: Host=db.test;Server=DB.test;Database=shop;Encoding=UTF8;Client Encoding=utf8', 'verify'],
    ['mssql: Server=db.test;Database=shop;Integrated Security=SSPI;Trusted_Connection=yes', 'verify'],
    ['sqlserver://db.test/shop?sslmode=require&encrypt=strict', 'verify'],
    ['postgres://db.test/shop?sslmode=require&workaround=supabase-pooler.vercel&sslaccept=strict', 'verify'],
    ['postgres://db.test/shop?sslaccept=accept_invalid_certs&pool_min_conns=1&binary_parameters=yes', 'trust'],
    ['postgres://db.test/shop?useUnicode=true&preferQueryMode=simple&assumeMinServerVersion=9.4', 'verify'],
    ['postgres://db.test/shop?prepared_statements=false&lock_timeout=5000', 'verify'],
    ['mysql://db.test/shop?createDatabaseIfNotExist=true&useTimezone=true&failOverReadOnly=false', 'verify'],
    ['mysql://db.test/shop?maxReconnects=3&nullCatalogMeansCurrent=true&useInformationSchema=true', 'verify'],
    ['mysql://db.test/shop?auth_plugin=mysql_native_password&encoding=utf8&waitForConnections=true', 'verify'],
    ['mysqlbulk: Server=db.test;Database=shop;AllowBatch=true', 'verify'],
    ['msoledbsql: Data Source=db.test;Initial Catalog=shop;Use Procedure for Prepare=1;Auto Translate=True', 'verify'],
    ['sqlserver://db.test/shop?selectMethod=cursor&Async=true&schema=dbo', 'verify'],
  ])('%s is read', async ([address, mode]) => {
    expect(await accessOf(address)).toMatchObject({ host: 'db.test', database: 'shop', tls: { mode } });
  });
});

test.for([
  ...['postgres', 'mysql', 'sqlserver', 'oracle', 'clickhouse', 'hana', 'teradata', 'netezza', 'db2'].flatMap(
    (scheme) => [
      [`${scheme}://u:p@db.test/shop?sslmod=require`, '"sslmod"'],
      [`${scheme}://u:p@db.test/shop?sslmode=require&useSSL=false`, 'turn it off'],
    ],
  ),
  ['postgres://db.test/shop?gssencmode=require', '"gssencmode"'],
  ['postgres://db.test/shop?encrypt=true', '"encrypt"'],
  ['postgres://db.test/shop?hostaddr=192.0.2.1', 'hostaddr'],
  ['postgres://db1.test:5432,db2.test:5432/shop', 'one host'],
  ['postgres://db.test/shop?connect_timeout=5;sslmode=require', '"connect_timeout", which seems to run on'],
  ['postgres://db.test/shop?verify-full', 'number 1 of 1'],
  ['pgsql: Host=db.test;Timeout=15 SSL Mode=Require', '"Timeout", which seems to run on'],
  ['pgsql: Host=db.test;Server=other.test', '"Server", which contradicts "Host"'],
  ['pgsql: Host=db.test;Require', 'cannot be read'],
  ['pgsql: Username=u Password=p;Host=db.test', 'semicolons'],
  ['mysql://db.test/shop?options=-c%20x', '"options"'],
  ['mysql://db.test/shop?sessionVariables=sql_mode=ANSI', '"sessionVariables"'],
  ['mysql://db.test/shop?readOnly=true', 'forbids writing'],
  ['mssql: Server=db.test;Column Encryption Setting=Enabled', '"Column Encryption Setting"'],
  ['mssql: Server=db.test;ApplicationIntent=ReadOnyl', 'ReadOnly, ReadWrite'],
  ['oraodp: Data Source=db.test/shop?ssl_server_dn_mach=yes', '"ssl_server_dn_mach"'],
  ['oracle://db.test/shop?protocol=tcp&sslmode=verify-full', 'turn it off'],
  ['clickhouse://db.test/shop?secure=false&sslmode=verify-full', 'turn it off'],
  ['clickhouse://db.test/shop?final=1', '"final"'],
  ['duckdb: DataSource=a.duckdb;memory_limt=1GB', '"memory_limt"'],
  ['mysql://db.test/shop?ssl=true&useSSL=false', 'contradicts "ssl"'],
  ['mysql://db.test/shop?sslaccept=strict&verifyServerCertificate=false', 'contradicts "sslaccept"'],
  ['mysql://db.test/shop?enabledTLSProtocols=TLSv1.1', 'neither TLS 1.2 nor'],
  ['postgres://db.test/shop?ssl=no-verify&sslmode=disable', 'contradicts "ssl"'],
  ['postgres://db.test/shop?schema=Stage&currentSchema=Stage', 'contradicts "schema"'],
  ['pgsql: Host=db.test;Encoding=UTF8;Client Encoding=LATIN1', 'contradicts "Encoding"'],
  ['pgsql: Host=db.test;Password=abc;Pwd=ABC', 'contradicts "Password"'],
  ['pgsql: Host=db.test;Password=p;Colour=red', 'number 3 of 3'],
  ['pgsql: Host=db.test;Password="p";Colour=red', '"Colour"'],
])('%s is refused', async ([address, said]) => {
  await expect(accessOf(address)).rejects.toThrow(said);
});

test.for<[string, object]>([
  ['mysql://localhost/shop?ssl=true&useSSL=true', { tls: { mode: 'verify' } }],
  ['mysql://db.test/shop?enabledTLSProtocols=TLSv1.3', { extras: { sslminprotocolversion: 'TLSv1.3' } }],
  ['postgres://db.test/shop?targetServerType=primary', { extras: { targetsessionattrs: 'primary' } }],
  ['postgres://db.test/shop?targetServerType=secondary', { extras: { targetsessionattrs: 'standby' } }],
])('%s is honoured', async ([address, expected]) => {
  expect(await accessOf(address)).toMatchObject(expected);
});

test.for([
  'sslrootcert=a,pasword=Hunter22x',
  'sslcert=a.crtHunter22x',
  'sslkey=a%00Hunter22x',
  'sslcrl=a:Hunter22x.pem',
])('the missing file of %s is not named', async (parameter) => {
  const message = await accessOf(`postgres://db.test/shop?${parameter}`).catch((error: Error) => error.message);
  expect(message).toMatch(/^Cannot read .*not shown/);
  expect(message).not.toContain('Hunter22x');
});

describe('variables and files', () => {
  const VERIFIED = { tls: { mode: 'verify' } };
  const MY_CNF = '[client]\nssl=0\npassword=pw\nport=3307\n';
  const PG = { PGSSLMODE: 'disable', PGPORT: '5433', PGPASSWORD: 'pw' };
  const SERVICE = { '.pg_service.conf': '[shop]\nhost=other.test\nport=5433\npassword=pw\nsslmode=disable\n' };

  /** A name that starts with a dot is a file in the home folder. */
  function accessWith(address: string, settings: Record<string, string>) {
    for (const [name, value] of Object.entries(settings)) {
      if (name.startsWith('.')) writeFileSync(join(home, name), value);
      else vi.stubEnv(name, value);
    }
    return accessOf(address);
  }

  test.for<[string, Record<string, string>]>([
    ['mysql://u@db.test/shop', { '.my.cnf': MY_CNF }],
    ['mysql://u@db.test/shop', { '.my.cnf': `${MY_CNF}socket=/run/mysqld.sock` }],
    ['mysql://u@db.test/shop', { '.my.cnf': `${MY_CNF}host=other.test` }],
    ['mysql://', { '.my.cnf': MY_CNF, MYSQL_HOST: 'db.test' }],
    ['mysql://u@db.test/shop', { MYSQL_HOST: 'localhost', MYSQL_TCP_PORT: '3307', MYSQL_PWD: 'pw' }],
    ['postgres://u@db.test/shop', { ...PG, PGHOST: 'localhost' }],
    ['postgres://u@db.test/shop', { ...PG, PGHOSTADDR: '127.0.0.1' }],
    ['postgres://u@db.test/shop', { ...SERVICE, ...PG, PGSERVICE: 'shop' }],
    ['postgres://u@db.test/shop?service=shop', SERVICE],
    ['sqlserver://u@db.test/shop', { SQLCMDSERVER: 'tcp:other.test,1433', SQLCMDPASSWORD: 'pw' }],
    ['clickhouse://u@db.test/shop', { CLICKHOUSE_HOST: 'other.test', CLICKHOUSE_PASSWORD: 'pw' }],
  ])('of another host do not reach %s: %j', async ([address, settings]) => {
    const endpoint = await accessWith(address, settings);
    expect(endpoint).toMatchObject({ host: 'db.test', portGiven: false, password: undefined, ...VERIFIED });
    expect(connectFailure(new Error('denied'), 'login', endpoint).message).toContain('another host were passed over');
  });

  test.for<[string, Record<string, string>, object]>([
    ['mysql://u@127.0.0.1/shop', { '.my.cnf': MY_CNF }, { port: 3307, tls: { mode: 'off' } }],
    ['mysql://u@db.test/shop', { '.my.cnf': `${MY_CNF}host=DB.test` }, { port: 3307, ...VERIFIED }],
    ['postgres://u@127.0.0.1/shop', { ...PG, PGHOST: '/run/postgresql' }, { port: 5433, tls: { mode: 'off' } }],
    ['postgres://u@db.test/shop', PG, { port: 5433, ...VERIFIED }],
    ['postgres://u@db.test/shop?sslmode=disable', PG, { tls: { mode: 'off' } }],
    ['postgres://', { ...PG, PGHOST: 'db.test', PGSSLMODE: 'require' }, { host: 'db.test', ...VERIFIED }],
    ['postgres://?service=shop', SERVICE, { host: 'other.test', port: 5433, ...VERIFIED }],
    ['sqlserver://u@db.test/shop', { SQLCMDSERVER: 'tcp:db.test,1433', SQLCMDPASSWORD: 'pw' }, VERIFIED],
  ])('count for %s, but never weaken verified TLS: %j', async ([address, settings, expected]) => {
    expect(await accessWith(address, settings)).toMatchObject({ password: 'pw', ...expected });
  });

  test('that ask for weaker TLS are named by a failure to connect', async () => {
    const endpoint = await accessWith('postgres://u@db.test/shop', { PGSSLMODE: 'disable' });
    const { message } = connectFailure(new Error('The server does not support SSL'), 'no-tls', endpoint);
    expect(message).toMatch(/--targettls off.*PGSSLMODE.*cannot weaken TLS/);
  });
});
