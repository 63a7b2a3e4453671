import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { findProgram } from '../../support/servers/programs.js';
import { setTimeout as sleep } from 'node:timers/promises';

export const run = promisify(execFile);

const START_MS = 60_000;
/** The host's network stays as it is, so containers reach the test servers through `--network host`. */
const NO_NETWORKING = '--iptables=false --ip6tables=false --ip-forward=false --ip-masq=false --bridge=none'.split(' ');

export interface Daemon {
  /** As DOCKER_HOST takes it. */
  host: string;
  stop(): Promise<void>;
}

/** A Docker daemon with a socket and data of its own. Throws if it cannot be had. */
export async function startDaemon(): Promise<Daemon> {
  const program = findProgram('dockerd');
  if (!program || !findProgram('docker')) throw new Error('Docker is not installed.');
  const directory = mkdtempSync(join(tmpdir(), 'rowferry-docker-'));
  const path = (name: string) => join(directory, name);
  const host = `unix://${path('docker.sock')}`;
  // Docker 20 would write a key to /etc/docker, and later versions do not know the setting.
  const isOld = /version 20\./.test((await run(program, ['--version'])).stdout);
  writeFileSync(path('daemon.json'), JSON.stringify(isOld ? { 'deprecated-key-path': path('key.json') } : {}));
  const places = { 'config-file': 'daemon.json', 'data-root': 'data', 'exec-root': 'exec', pidfile: 'pid' };
  const args = Object.entries(places).map(([flag, name]) => `--${flag}=${path(name)}`);
  // A containerd that already runs here would be shared.
  args.push(
    ...['namespace', 'plugins-namespace'].map((flag) => `--containerd-${flag}=rowferry-${process.pid}-${flag}`),
  );
  const daemon = spawn(program, [`--host=${host}`, ...args, ...NO_NETWORKING], { stdio: ['ignore', 'ignore', 'pipe'] });
  let log = '';
  daemon.stderr.on('data', (data) => (log = (log + data).slice(-1000)));
  const ended = once(daemon, 'exit');
  const end = () => daemon.kill();
  process.on('exit', end);

  const stop = async () => {
    process.off('exit', end);
    end();
    await ended;
    // The daemon leaves its network namespace mounted.
    const mounts = readFileSync('/proc/self/mounts', 'utf8').match(/(?<= )\/\S+/g) ?? [];
    for (const mount of mounts.filter((at) => at.startsWith(`${directory}/`)).reverse()) await run('umount', [mount]);
    rmSync(directory, { recursive: true, force: true });
  };
  for (const deadline = Date.now() + START_MS; daemon.exitCode === null && Date.now() < deadline; await sleep(100)) {
    if (await run('docker', ['--host', host, 'version']).catch(() => false)) return { host, stop };
  }
  await stop();
  throw new Error(`The Docker daemon did not start:\n${log}`);
}
