import { type Settings, splitServer } from '../../connection/connection-string.js';

/** `host`, `host,port`, `host:port` or `host\instance`, with `tcp:` before it or a port after it. A port wins. */
export function readServer(server: string): Settings {
  const [, address, instance, port] = /^(?:tcp:)?([^\\]*)(?:\\([^,:]*)(?:[,:]\s*(.*))?)?$/is.exec(server.trim())!;
  const parts = splitServer(address);
  return {
    host: /^(\.|\(local\))$/i.test(parts.host!) ? 'localhost' : parts.host,
    port: port ?? parts.port,
    extras: instance ? { instancename: instance.trim() } : {},
  };
}
