import { doubtingAfterSecrets, readParameters, type Settings, splitServer } from '../../connection/index.js';
import { Failure } from '../../errors.js';
import type { Side } from '../../job/index.js';
import { parameters as rules } from './parameters.js';

/** `[protocol://]host[:port][/service[:server][/instance]][?key=value&...]` */
const EASY_CONNECT = /^(?:(?:(tcps?):)?\/\/)?([^/?]+)(?:\/([^:/?]*)(?::(\w+))?(?:\/([^/?]+))?)?(?:\?(.*))?$/i;

function readDescriptor(descriptor: string, side: Side): Settings {
  const first = (key: string): string | undefined =>
    new RegExp(String.raw`\(\s*${key}\s*=\s*([^()\s]+)\s*\)`, 'i').exec(descriptor)?.[1];
  const host = first('HOST');
  if (!host) throw new Failure('CONFIGURATION', 'The Oracle connect descriptor names no HOST. Check it.', { side });
  // The driver is given the whole descriptor. The first address is read only to name the server in messages.
  const isPlain = first('PROTOCOL')?.toLowerCase() === 'tcp' && !/=\s*tcps\s*\)/i.test(descriptor);
  return { host, port: first('PORT'), ...(isPlain && { tlsSwitch: 'off' }), extras: { descriptor } };
}

/**
 * Parses Easy Connect or a connect descriptor. A TNS alias looks like a host, and is recognized only when connecting.
 */
export function readServer(typed: string, side: Side): Settings {
  const server = typed.trim();
  if (server.startsWith('(')) return readDescriptor(server, side);
  // `user/password@host` is refused. It would parse as a host and a service, and error messages quote the service.
  const parts = server.split('?')[0].includes('@') ? null : EASY_CONNECT.exec(server);
  const { host, port } = parts ? splitServer(parts[2]) : {};
  if (!parts || /[,;\s]/.test(host ?? '')) {
    throw new Failure(
      'CONFIGURATION',
      'An Oracle server is host:port/service, a TNS alias or a connect descriptor, without a user or a password. ' +
        'For several hosts, use one of the last two.',
      { side },
    );
  }
  const [, protocol, , service, servertype, instancename, query = ''] = parts;
  const inPath = Object.entries({ protocol, servertype, instancename }).filter(([, value]) => value);
  const inQuery = [...query.matchAll(/([^=&]+)(?:=(?:"([^"]*)"|([^&]*)))?/g)].map(([, name, inQuotes, bare]) => ({
    name,
    value: inQuotes ?? bare ?? '',
    escaped: inQuotes !== undefined,
    doubtful: (inQuotes ?? bare) === undefined,
  }));
  const parameters = [...inPath.map(([name, value]) => ({ name, value })), ...doubtingAfterSecrets(inQuery)];
  return {
    host,
    port,
    database: service || undefined,
    ...readParameters(parameters, rules, side, `The ${side}'s server`),
  };
}
