import { homedir } from 'node:os';
import { join } from 'node:path';
import {
  type Defaults,
  forHost,
  fromVariables,
  keyOf,
  namesAnother,
  passOver,
  readIfPresent,
  sectionsIn,
  type Settings,
  valueIn,
} from '../../connection/index.js';

/** The option file also configures the command-line client itself, so only the connection options are read. */
const OPTIONS = /^(host|port|socket|user|password|database|ssl(mode|ca|cert|key|verifyservercert)?)$/;
const GROUPS = ['client', 'client-mariadb'];
const ESCAPES: Record<string, string> = { b: '\b', t: '\t', n: '\n', r: '\r', s: ' ' };

function valueOf(written: string): string {
  const bare = /^(["'])(.*)\1\s*(#.*)?$/.exec(written)?.[2] ?? written.replace(/\s*#.*/, '');
  return bare.replace(/\\([btnrs\\"'])/g, (_, letter: string) => ESCAPES[letter] ?? letter);
}

/** Reads `~/.my.cnf`. Its password is ignored if the file names another user than the address does. */
function fromOptionFile(typed: Settings): Defaults {
  const origin = join(homedir(), '.my.cnf');
  // A switch may stand without a value.
  const text = readIfPresent(origin).replace(/^[ \t]*(ssl|ssl[-_]verify[-_]server[-_]cert)[ \t\r]*$/gm, '$1=true');
  const written = sectionsIn(text).flatMap(([group, values]) => (GROUPS.includes(group) ? [...values] : []));
  const options = new Map(written.map(([name, value]) => [keyOf(name), valueOf(value)]));
  if (typed.user && options.has('user') && options.get('user') !== typed.user) options.delete('password');
  if (options.has('socket')) options.delete((options.get('host') ?? 'localhost') === 'localhost' ? 'host' : 'socket');
  const used = [...options].filter(([name]) => OPTIONS.test(name));
  // In this file, `ssl` asks for TLS without asking to verify it.
  const parameters = used.map(([name, value]) => ({ name: name === 'ssl' ? 'useSSL' : name, value, escaped: true }));
  return { origin, parameters };
}

export function defaults(typed: Settings): Defaults[] {
  const variables = fromVariables({
    MYSQL_HOST: 'host',
    MYSQL_UNIX_PORT: 'socket',
    MYSQL_TCP_PORT: 'port',
    MYSQL_PWD: 'password',
  });
  const file = fromOptionFile(typed);
  const [inFile, inVariables] = [valueIn([file], 'host', 'socket'), valueIn(variables, 'host')];
  const host = typed.host ?? inFile ?? inVariables;
  // A file without a host was written for the server on this machine.
  const own = namesAnother(inFile || 'localhost', host) ? passOver(file) : [file];
  return [...own, ...forHost(host, inVariables, variables)];
}
