import type { Engine } from '../api/index.js';
import { genericEngine } from '../generic-sql/index.js';
import { openDriver } from './connect.js';
import { db2 } from './profiles/db2.js';
import { netezza } from './profiles/netezza.js';
import { postgres } from './profiles/postgres.js';
import { standard } from './profiles/standard.js';
import { teradata } from './profiles/teradata.js';

export function engineOf(name: string): Engine {
  const profile = [standard, postgres, netezza, teradata, db2].find((candidate) => candidate.name === name)!;
  return genericEngine(profile, (endpoint, signal) => openDriver(profile, endpoint, signal));
}
