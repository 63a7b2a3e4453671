import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import mysql from 'mysql2/promise';
import { findProgram, requireProgram } from './programs.js';
import { freePort, Sandbox, type Server, type ServerOptions } from './sandbox.js';

export async function startMariadb({ settings, files = {} }: ServerOptions = {}): Promise<Server> {
  const program = (name: string) => requireProgram('mariadb-server', () => findProgram(name));
  const [installer, server] = [program('mariadb-install-db'), program('mariadbd')];
  // The data is thrown away, so a clean shutdown would only cost time.
  const sandbox = new Sandbox('mariadb', 'SIGKILL');
  // A starting server deletes the temporary tables that it finds in tmpdir, another server's included.
  const common = ['--no-defaults', `--datadir=${sandbox.path('data')}`, `--tmpdir=${sandbox.directory}`];
  await sandbox.run(installer, [...common, '--skip-test-db', '--skip-name-resolve']);
  for (const [name, content] of Object.entries(files)) sandbox.write(join('data', name), content);

  const password = randomUUID();
  const port = await freePort();
  const socket = sandbox.path('mariadb.sock');
  const all = {
    port,
    socket,
    bind_address: '127.0.0.1',
    skip_name_resolve: 1,
    character_set_server: 'utf8mb4',
    init_file: sandbox.write(
      'init.sql',
      `CREATE USER admin@'%' IDENTIFIED BY '${password}';\nGRANT ALL ON *.* TO admin@'%' WITH GRANT OPTION;\n`,
    ),
    ...settings,
  };
  await sandbox.serve(
    server,
    [...common, ...Object.entries(all).map(([name, value]) => `--${name}=${value}`)],
    // Through the socket, since the settings may demand TLS over TCP.
    async () => (await mysql.createConnection({ socketPath: socket, user: 'admin', password })).end(),
  );
  return { url: `mysql://admin:${password}@127.0.0.1:${port}/mysql`, port, socket, stop: sandbox.stop };
}
