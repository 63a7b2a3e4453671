import type { Engine } from '../test/support/engines/engine.js';
import { mysql, postgres } from '../test/support/engines/index.js';
import { type Contender, mariadbToMariadb, mariadbToPsql, pgloader, psqlToMariadb, psqlToPsql } from './contenders.js';

export interface Peer {
  contender: Contender;
  /** The most that rowferry's time may be, as a multiple of this peer's. */
  goal?: number;
}

export interface Route {
  /** As `--routes` takes it. */
  id: string;
  title: string;
  from: Engine;
  to: Engine;
  peers: Peer[];
  /** Whether rowferry also runs once on a larger table, to show that its memory stays flat. */
  scaled?: boolean;
}

/** The first applies across engines. */
export const GOALS = { rowsPerCpuSecond: 1_000_000, peakMegabytes: 300, overheadSeconds: 0.4 };

export const routes: Route[] = [
  {
    id: 'my-pg',
    title: 'MariaDB to PostgreSQL',
    from: mysql,
    to: postgres,
    peers: [
      { contender: mariadbToPsql, goal: 1 },
      { contender: pgloader, goal: 1 / 4 },
    ],
    scaled: true,
  },
  {
    id: 'pg-pg',
    title: 'PostgreSQL to PostgreSQL',
    from: postgres,
    to: postgres,
    peers: [{ contender: psqlToPsql, goal: 1.3 }],
  },
  { id: 'pg-my', title: 'PostgreSQL to MariaDB', from: postgres, to: mysql, peers: [{ contender: psqlToMariadb }] },
  { id: 'my-my', title: 'MariaDB to MariaDB', from: mysql, to: mysql, peers: [{ contender: mariadbToMariadb }] },
];
