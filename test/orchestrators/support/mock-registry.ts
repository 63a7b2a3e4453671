import { createHash } from 'node:crypto';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { gzipSync } from 'node:zlib';
import { onTestFinished } from 'vitest';
import { docker } from './docker.js';

const MANIFEST = 'application/vnd.docker.distribution.manifest.v2+json';

const digestOf = (bytes: Buffer) => `sha256:${createHash('sha256').update(bytes).digest('hex')}`;
const json = (value: object) => Buffer.from(JSON.stringify(value));
const described = (mediaType: string, bytes: Buffer) => ({ mediaType, size: bytes.length, digest: digestOf(bytes) });

/** A registry on loopback that gives one empty image, and only to this login. It lasts until the current test ends. */
export async function mockRegistry(user: string, password: string): Promise<{ host: string; image: string }> {
  const emptyTar = Buffer.alloc(1024);
  const layer = gzipSync(emptyTar);
  const architecture = process.arch === 'x64' ? 'amd64' : process.arch;
  const config = json({
    architecture,
    os: 'linux',
    config: {},
    rootfs: { type: 'layers', diff_ids: [digestOf(emptyTar)] },
  });
  const manifest = json({
    schemaVersion: 2,
    mediaType: MANIFEST,
    config: described('application/vnd.docker.container.image.v1+json', config),
    layers: [described('application/vnd.docker.image.rootfs.diff.tar.gzip', layer)],
  });
  const login = `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`;

  const server = createServer(({ headers, url = '' }, response) => {
    if (headers.authorization !== login)
      return response.writeHead(401, { 'www-authenticate': 'Basic realm="mock"' }).end();
    const bytes = [config, layer].find((blob) => url.endsWith(digestOf(blob))) ?? manifest;
    const about = {
      'content-type': MANIFEST,
      'content-length': bytes.length,
      'docker-content-digest': digestOf(bytes),
    };
    return response.writeHead(200, about).end(bytes);
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const image = `${host}/team/rowferry:1`;
  onTestFinished(async () => {
    server.close();
    await docker
      .getImage(image)
      .remove({ force: true })
      .catch(() => {});
  });
  return { host, image };
}
