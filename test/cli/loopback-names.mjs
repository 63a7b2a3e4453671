// Preloaded into rowferry, so that a host name that counts as remote still reaches the test's own server.
import dns from 'node:dns';
import { syncBuiltinESMExports } from 'node:module';
import { isIP } from 'node:net';

const { lookup } = dns;
const { lookup: lookupPromise } = dns.promises;
const loopback = (host) => (isIP(host) ? host : '127.0.0.1');

dns.lookup = (host, ...rest) => lookup(loopback(host), ...rest);
dns.promises.lookup = (host, ...rest) => lookupPromise(loopback(host), ...rest);
syncBuiltinESMExports();
