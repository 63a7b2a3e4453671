import { type Settings, splitServer } from '../../connection/index.js';

/**
 * Parses `host`, `host,port`, `host:port` or `host\instance`. `tcp:` may come first, and a port may follow the
 * instance, in which case the port is used.
 */
export function readServer(server: string): Settings {
  const [, address, instance, port] = /^(?:tcp:)?([^\\]*)(?:\\([^,:]*)(?:[,:]\s*(.*))?)?$/is.exec(server.trim())!;
  const parts = splitServer(address);
  return {
    host: /^(\.|\(local\))$/i.test(parts.host ?? '') ? 'localhost' : parts.host,
    port: port ?? parts.port,
    extras: instance ? { instancename: instance.trim() } : {},
  };
}
