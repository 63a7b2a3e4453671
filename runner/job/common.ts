import * as z from 'zod/mini';
import { type FieldInfo, choice, field, grouped, seconds, text, toggle } from './fields.js';

export type Side = 'source' | 'target';

export const DATABASE_URLS =
  'postgres://user@host:port/database, or mysql://, sqlserver://, oracle://, clickhouse://, hana://, odbc:STRING, duckdb:PATH';

/** A source's short flags are in lower case, a target's in upper case. */
// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- the job's type is inferred from this
function connectionFields(side: Side, urls: string) {
  const short = (letter: string): string => (side === 'source' ? letter : letter.toUpperCase());
  const address = (info: FieldInfo): FieldInfo => ({ ...info, answers: `${side} address` });
  return {
    '': text(address({ value: 'url', secret: true, about: urls })),
    ConnectionType: text({
      value: 'type',
      short: short('c'),
      about: "FastTransfer's name for the engine, such as pgcopy or mssql",
    }),
    ConnectString: text(
      address({
        value: 'string',
        short: short('g'),
        aliases: [`${side}connectionstring`],
        secret: true,
        about: 'ADO.NET connection string',
      }),
    ),
    Server: text(
      address({
        value: 'host',
        short: short('i'),
        about: 'host, host:port, host,port, host\\instance or host:port/service',
      }),
    ),
    Dsn: text(address({ value: 'name', short: side === 'source' ? 'n' : undefined, about: 'an ODBC data source' })),
    User: text({ value: 'name', short: short('u'), about: 'account name' }),
    Password: text({ value: 'text', short: short('x'), secret: true, about: 'password' }),
    Trusted: toggle({ short: short('a'), about: "log in as the operating system's user" }),
    Database: text({ value: 'name', short: short('d'), about: 'database' }),
    Tls: field(z.optional(choice(['verify', 'trust', 'off'])), {
      value: 'mode',
      about: 'verify, trust or off (default: verify for remote hosts)',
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

/** One side's properties, without their prefix. */
export function connectionFlags(job: object, side: Side): ConnectionFlags {
  const own = Object.entries(job).filter(([property]) => property.startsWith(side));
  return Object.fromEntries(own.map(([property, value]) => [property.slice(side.length), value])) as ConnectionFlags;
}

export function dryRunField(about: string): z.ZodMiniType<boolean> {
  return toggle({ flag: '--dry-run', neverBlank: true, about });
}

export const runShape = grouped('Timeouts and logging', {
  lockTimeout: field(z._default(seconds(), 60), { value: 'seconds', about: 'longest wait for a lock (default: 60)' }),
  stallTimeout: field(z._default(seconds(), 120), {
    value: 'seconds',
    about: 'longest silence from a server that is not at work (default: 120)',
  }),
  runId: text({
    value: 'text',
    short: 'R',
    about: 'names the run in the log, and to resume it (default: a random UUID)',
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
    { value: 'level', about: 'verbose, debug, information (default), warning or error' },
  ),
  logFormat: field(z._default(choice(['text', 'json', 'kestra', 'airflow']), 'text'), {
    value: 'format',
    about: 'text (default), json, kestra or airflow',
  }),
  noBanner: toggle({ about: 'leave out the version line' }),
});

export type RunSettings = z.output<z.ZodMiniObject<typeof runShape>>;
