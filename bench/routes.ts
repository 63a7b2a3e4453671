import type { Engine } from '../test/support/engines/engine.js';
import { mysql, postgres } from '../test/support/engines/index.js';
import type { Contender } from './contenders.js';
import type { Load } from './loads.js';
import { dlt, ingestr, pgcopydb, pgloader, sling } from './peers.js';
import { mariadbToMariadb, mariadbToPsql, psqlToMariadb, psqlToPsql } from './pipes.js';

export interface Route {
  /** As `--routes` takes it. */
  id: string;
  title: string;
  from: Engine;
  to: Engine;
  /** Its part of `--rows`. */
  share: number;
  peers: Contender[];
  /** The least that rowferry is to reach on the orders. */
  rowsPerCpuSecond: number;
  /** The most that rowferry's time may be, as a multiple of a peer's, where this route has a goal of its own. */
  goal?(peer: Contender, load: Load): number | undefined;
}

export const GOALS = { peakMegabytes: 300, overheadSeconds: 0.4, tinySeconds: 0.35 };

const GENERAL = [ingestr, dlt, sling];
const INTO_POSTGRES = { to: postgres, share: 1, rowsPerCpuSecond: 1_500_000 };
/** MariaDB takes rows at a third of PostgreSQL's rate. */
const INTO_MARIADB = { to: mysql, share: 1 / 3, rowsPerCpuSecond: 1_000_000 };

export const routes: Route[] = [
  {
    id: 'my-pg',
    title: 'MariaDB to PostgreSQL',
    from: mysql,
    ...INTO_POSTGRES,
    peers: [mariadbToPsql, pgloader, ...GENERAL],
    goal: (peer, { id }) =>
      id !== 'orders' ? undefined : peer === mariadbToPsql ? 0.85 : peer === pgloader ? 1 / 6 : undefined,
  },
  {
    id: 'pg-pg',
    title: 'PostgreSQL to PostgreSQL',
    from: postgres,
    ...INTO_POSTGRES,
    peers: [psqlToPsql, pgcopydb, pgloader, ...GENERAL],
    goal: (peer) => (peer === pgcopydb ? 1.15 : undefined),
  },
  { id: 'pg-my', title: 'PostgreSQL to MariaDB', from: postgres, ...INTO_MARIADB, peers: [psqlToMariadb, ...GENERAL] },
  { id: 'my-my', title: 'MariaDB to MariaDB', from: mysql, ...INTO_MARIADB, peers: [mariadbToMariadb, ...GENERAL] },
];
