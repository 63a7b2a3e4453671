import * as z from 'zod/mini';
import { Failure, quoted } from '../errors.js';
import { hasDuplicateKeys } from '../types/index.js';
import type { ConnectionFlags } from './common.js';
import { choice, wholeNumber } from './fields.js';
import { didYouMean, likelyMeant } from './likely-meant.js';
import { readTextFile } from './text-file.js';

/* Reads MigratorXpress's auth file. No message quotes a value from the file, since any value may be a password. */

const word = z.string({ error: ({ input }) => (input === undefined ? 'is missing' : 'takes text in quotes') });
const optional = z.optional(word);
const port = z.optional(wholeNumber(1));
const options = z.optional(z.union([z.string(), z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]))]));

const INFO = {
  classic: z.object({ username: word, password: word, server: word, port, database: word, lib_dir: optional }),
  connection_string: z.object({ connection_string: word, driver_options: options }),
  trusted: z.object({ server: word, database: word, port, driver_options: options }),
  odbc: z.object({
    dsn: word,
    username: optional,
    password: optional,
    database: optional,
    driver_options: options,
  }),
};

const ENTRY = z.object({
  ds_type: choice(['oracle', 'postgres', 'mssql', 'netezza', 'mysql'], { postgresql: 'postgres', mariadb: 'mysql' }),
  auth_mode: choice(Object.keys(INFO) as (keyof typeof INFO)[]),
  info: z.record(z.string(), z.unknown(), { error: 'takes an object' }),
});

const SETTINGS = [...new Set([ENTRY, ...Object.values(INFO)].flatMap(({ shape }) => Object.keys(shape)))];
/** A key with one of these words is probably a connection setting, so it must not be ignored. */
const CONNECTION_WORDS =
  /ssl|tls|encrypt|certif|schema|search.?path|passw|pwd|secret|token|wallet|charset|encoding|read.?only|(^|[^a-z])(host|hostname|port|user|uid|db|dbname|database|server|service|sid|instance|socket|driver|options?|auth\w*|trusted|role|url|uri|connection)($|[^a-z])/i;
const NOTE = /^([_$#/]|x-)|(^|[^a-z])(desc|description|comments?|notes?|labels?|tags?|owner|contact|docs?)$/i;

/** An unknown key that does not look like a setting is a note, such as `description`. */
function looksLikeSetting(key: string): boolean {
  return (
    !NOTE.test(key) &&
    (CONNECTION_WORDS.test(key.replace(/(?<=[a-z])(?=[A-Z])/g, '_')) || likelyMeant(key, SETTINGS) !== undefined)
  );
}

type Info = Partial<
  z.output<typeof INFO.classic> & z.output<typeof INFO.odbc> & z.output<typeof INFO.connection_string>
>;

/** The settings of an entry, under the names of the connection flags. */
export type AuthEntry = Partial<ConnectionFlags> & { port?: number };

const pair = ([key, value]: [string, unknown]): string => `${key}="${String(value).replaceAll('"', '""')}"`;

/** ODBC quotes a value with braces. */
function forOdbc(options: NonNullable<Info['driver_options']>): string | undefined {
  const braced = (value: string): string => (/[;{}]/.test(value) ? `{${value.replaceAll('}', '}}')}}` : value);
  const pairs =
    typeof options === 'string'
      ? [options]
      : Object.entries(options).map(([key, value]) => `${key}=${braced(String(value))}`);
  return pairs.join(';') || undefined;
}

function settingsOf(type: string, mode: keyof typeof INFO, info: Info): AuthEntry {
  const { driver_options: given = '' } = info;
  const more = typeof given === 'string' ? given : Object.entries(given).map(pair).join(';');
  const joined = (start: string): string => [start.replace(/;\s*$/, ''), more].filter(Boolean).join(';');
  const login = { User: info.username, Password: info.password, Database: info.database, port: info.port };
  const ConnectionType = type === 'netezza' ? 'nzsql' : type;
  if (mode === 'odbc') return { ...login, ConnectionType: 'odbc', Dsn: info.dsn, ConnectString: forOdbc(given) };
  if (info.connection_string !== undefined) return { ConnectionType, ConnectString: joined(info.connection_string) };
  if (mode === 'classic') return { ...login, ConnectionType, Server: info.server };
  return { ...login, ConnectionType, Trusted: true, ConnectString: joined(pair(['Server', info.server])) };
}

/** Returns a function that looks up an entry by its id. An entry is checked only when it is looked up. */
export async function readAuthFile(path: string): Promise<(id: string) => AuthEntry> {
  const refuse = (problem: string): never => {
    throw new Failure('CONFIGURATION', `Cannot use --auth ${path}: ${problem}`);
  };
  const text = await readTextFile(path, '--auth');
  let entries: Record<string, unknown>;
  try {
    entries = z.record(z.string(), z.unknown()).parse(JSON.parse(text));
  } catch (error) {
    const at = /position (\d+)/.exec(String(error))?.[1];
    const place = at ? ` (line ${text.slice(0, Number(at)).split('\n').length})` : '';
    return refuse(`it is not a JSON object${place}. Look for a comment, a stray comma or a missing quote.`);
  }
  if (hasDuplicateKeys(text)) refuse('it has the same key twice in one object. Remove one.');

  const checked = <Schema extends z.ZodMiniObject>(schema: Schema, value: unknown, where: string): z.output<Schema> => {
    const known = Object.keys(schema.shape);
    const keys = Object.keys(z.record(z.string(), z.unknown()).safeParse(value).data ?? {});
    const stray = keys.find((key) => !known.includes(key) && looksLikeSetting(key));
    if (stray !== undefined)
      refuse(
        `${where} has the unknown key ${quoted(stray)}.${didYouMean(stray, known) || ` Its keys are ${known.join(', ')}.`}`,
      );
    const { data, error } = schema.safeParse(value);
    if (!error) return data;
    const [issue] = error.issues;
    return refuse(
      issue.path.length > 0 ? `${String(issue.path[0])} in ${where} ${issue.message}.` : `${where} is not an object.`,
    );
  };
  return (id) => {
    if (!Object.hasOwn(entries, id))
      refuse(`it has no entry ${quoted(id)}. It has: ${Object.keys(entries).map(quoted).join(', ')}.`);
    const { ds_type: type, auth_mode: mode, info } = checked(ENTRY, entries[id], quoted(id));
    return settingsOf(type, mode, checked(INFO[mode], info, `the info of ${quoted(id)}`));
  };
}
