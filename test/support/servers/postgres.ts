import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import pg from 'pg';
import { findProgram, requireProgram } from './programs.js';
import { freePort, Sandbox, type Server, type ServerOptions, TIME_ZONE } from './sandbox.js';

const DEBIAN_VERSIONS = '/usr/lib/postgresql';

/** The directory that holds `postgres` and its tools, from the newest version installed. */
export function postgresPrograms(): string {
  const server = requireProgram('postgresql', () => {
    const versions = existsSync(DEBIAN_VERSIONS) ? readdirSync(DEBIAN_VERSIONS) : [];
    const newestFirst = versions.sort((a, b) => Number(b) - Number(a));
    return findProgram(
      'postgres',
      newestFirst.map((version) => join(DEBIAN_VERSIONS, version, 'bin')),
    );
  });
  return dirname(realpathSync(server));
}

export async function ping(url: string): Promise<void> {
  const client = new pg.Client(url);
  await client.connect();
  await client.end();
}

export async function startPostgres({ settings, files = {} }: ServerOptions = {}): Promise<Server> {
  const programs = postgresPrograms();
  // SIGQUIT stops the backends too, and skips a checkpoint that nobody will read.
  const sandbox = new Sandbox('postgres', 'SIGQUIT');
  const password = randomUUID();
  await sandbox.run(join(programs, 'initdb'), [
    '--pgdata=data',
    '--username=postgres',
    `--pwfile=${sandbox.write('password', password)}`,
    '--auth-host=scram-sha-256',
    '--auth-local=trust',
    '--encoding=UTF8',
    '--locale=C',
    '--no-sync',
  ]);
  for (const [name, content] of Object.entries(files)) sandbox.write(join('data', name), content);

  const port = await freePort();
  const socket = sandbox.directory;
  const all = {
    port,
    listen_addresses: '127.0.0.1',
    unix_socket_directories: socket,
    timezone: TIME_ZONE,
    ...settings,
  };
  await sandbox.serve(
    join(programs, 'postgres'),
    ['-D', 'data', ...Object.entries(all).map(([name, value]) => `--${name}=${value}`)],
    // Through the socket, since the settings may demand TLS or a client certificate over TCP.
    () => ping(`postgres://postgres:${password}@/postgres?host=${socket}&port=${port}`),
  );
  return { url: `postgres://postgres:${password}@127.0.0.1:${port}/postgres`, port, socket, stop: sandbox.stop };
}
