import { Failure, quoted } from '../../runner/errors.js';
import type { Container } from '../flow/model.js';

/** The tag that `docker build -t rowferry .` gives, as does compose.yaml. */
export const DEFAULT_IMAGE = 'rowferry:latest';

/** How rowferry's own tasks run in containers. */
export interface ContainerOptions {
  image: string;
  pull?: string;
  network?: string;
  cpus?: number;
  memory?: string;
}

/** Reads a size as Docker writes it, such as 512m, 2GB or 1Gi. */
export function bytesIn(size: string): number {
  const [, amount, unit] = /^(\d+(?:\.\d+)?)\s*([kmgt]?)i?b?$/i.exec(size.trim()) ?? [];
  if (amount === undefined) throw new Failure('USAGE', `${quoted(size)} is not a size. Write it like 512m or 2g.`);
  return Math.round(Number(amount) * 1024 ** (unit ? 'kmgt'.indexOf(unit.toLowerCase()) + 1 : 0));
}

/** Turns the options into the properties of Kestra's Docker task. Options that were not given are left out. */
export function containerFor({ image, pull, network, cpus, memory }: ContainerOptions): Container {
  return {
    containerImage: image,
    ...(pull && { pullPolicy: pull }),
    ...(network && { networkMode: network }),
    ...(cpus && { cpu: { cpus } }),
    ...(memory && { memory: { memory } }),
  };
}

/** A file inside a writable mount must not get a mount of its own, since a mounted file cannot be replaced. */
export function liesWithin(path: string, folders: string[]): boolean {
  return folders.some((folder) => `${path}/`.startsWith(`${folder}/`));
}
