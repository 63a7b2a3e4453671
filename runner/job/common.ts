import * as z from 'zod/mini';
import { type FieldInfo, choice, field, grouped, seconds, text, toggle } from './fields.js';

export type Side = 'source' | 'target';

export const DATABASE_URLS =
  'postgres://user@host:port/database, or mysql://, sqlserver://, oracle://, clickhouse://, hana://, odbc:STRING, duckdb:PATH';

/** FastTransfer's one-letter flags are in lower case for the source and in upper case for the target. */
// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- the job's type is inferred from this
function connectionFields(side: Side, urls: string) {
  const short = (letter: string): string => (side === 'source' ? letter : letter.toUpperCase());
  const address = (info: FieldInfo): FieldInfo => ({ ...info, answers: `${side} address` });
  return {
    '': text(address({ value: 'url', secret: true, about: urls })),
    ConnectionType: text({
      value: 'type',
      short: short('c'),
      about: 'the engine, if no URL names it, such as pgsql, mysql or mssql',
    }),
    ConnectString: text(
      address({
        value: 'string',
        short: short('g'),
        aliases: [`${side}connectionstring`],
        secret: true,
        about: 'an ADO.NET connection string, in place of the URL',
      }),
    ),
    Server: text(
      address({
        value: 'host',
        short: short('i'),
        about: 'the server, in place of the URL: host, host:port, host,port, host\\instance or host:port/service',
      }),
    ),
    Dsn: text(
      address({
        value: 'name',
        short: side === 'source' ? 'n' : undefined,
        about: 'the name of an ODBC data source, in place of the URL',
      }),
    ),
    User: text({ value: 'name', short: short('u'), about: 'the account to log in as' }),
    Password: text({ value: 'text', short: short('x'), secret: true, about: "the account's password" }),
    Trusted: toggle({ short: short('a'), about: "log in as the operating system's user" }),
    Database: text({ value: 'name', short: short('d'), about: 'the database to connect to' }),
    Tls: field(z.optional(choice(['verify', 'trust', 'off'])), {
      value: 'mode',
      about: 'how to use TLS: verify the certificate, trust any, or off (default: verify for remote hosts)',
    }),
    Ca: text({ value: 'pem', path: 'input', orPem: true, about: "the certificate authority's PEM file or text" }),
  };
}

type ConnectionFields = ReturnType<typeof connectionFields>;

export type ConnectionFlags = { [Key in keyof ConnectionFields]: z.output<ConnectionFields[Key]> };

export function connectionShape<S extends Side>(
  side: S,
  urls = DATABASE_URLS,
): { [K in keyof ConnectionFields as `${S}${K}`]: ConnectionFields[K] } {
  const fields = grouped(side === 'source' ? 'Source connection' : 'Target connection', connectionFields(side, urls));
  const entries = Object.entries(fields).map(([suffix, schema]) => [side + suffix, schema]);
  return Object.fromEntries(entries) as ReturnType<typeof connectionShape<S>>;
}

/** The connection properties of one side, without their prefix. */
export function connectionFlags(job: object, side: Side): ConnectionFlags {
  const own = Object.entries(job).filter(([property]) => property.startsWith(side));
  return Object.fromEntries(own.map(([property, value]) => [property.slice(side.length), value])) as ConnectionFlags;
}

export function dryRunField(about: string): z.ZodMiniType<boolean> {
  return toggle({ flag: '--dry-run', neverBlank: true, about });
}

export const runShape = grouped('Timeouts and logging', {
  lockTimeout: field(z._default(seconds(), 60), {
    value: 'seconds',
    about: 'the longest time to wait for a lock (default: 60)',
  }),
  stallTimeout: field(z._default(seconds(), 120), {
    value: 'seconds',
    about: 'give up on a server that is silent for this long and is not working on a statement (default: 120)',
  }),
  runId: text({
    value: 'text',
    short: 'R',
    about: 'the name of the run, which the log shows and by which it is resumed (default: a random UUID)',
  }),
  logLevel: field(
    z._default(
      choice(['verbose', 'debug', 'information', 'warning', 'error'], {
        info: 'information',
        warn: 'warning',
        critical: 'error',
      }),
      'information',
    ),
    { value: 'level', about: 'how much to log: verbose, debug, information (default), warning or error' },
  ),
  logFormat: field(z._default(choice(['text', 'json', 'kestra', 'airflow']), 'text'), {
    value: 'format',
    about: 'the form of the log: text (default), json, kestra or airflow',
  }),
  noBanner: toggle({ about: 'do not log the line with the version' }),
});

export type RunSettings = z.output<z.ZodMiniObject<typeof runShape>>;
