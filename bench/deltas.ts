import type { Database } from '../test/support/database.js';
import { mysql, postgres } from '../test/support/engines/index.js';
import { withAnalyze } from './analyze.js';
import { overLink } from './capped-proxy.js';
import { type Contender, type Job, rowferry, rowferryCommand } from './contenders.js';
import { loads } from './loads.js';
import { time } from './measure.js';
import { type Entrant, race, type Result } from './race.js';
import { markdownTable, median, raceTable, verdict, whole } from './report.js';
import { routes } from './routes.js';
import { orders } from './shapes.js';
import { checksum, type Source, type Tables } from './tables.js';
import { asPeer, type Plan } from './transfers.js';

/* Reloads of a table that cannot be swapped, of which 1% has changed since last night. */

const GOALS = { shareOfLog: 1 / 4, timesFaster: 5 };
const INDEXED = loads.find(({ id }) => id === 'reindexed')!;
const LOADER = 'nightly_loader';

/** The account that loads owns the table, but not the view, so it could not move the view to a new table. */
const OTHERS_VIEW = `CREATE VIEW open_orders AS SELECT o_orderkey, o_totalprice FROM orders WHERE o_orderstatus = 'O'`;

/** Statements that turn the source's rows into last night's. The keys use the first 8 of every 32 numbers. */
const LAST_NIGHT = {
  // Of every 400 rows, two have another price, one is yet to come, and one has gone since.
  scattered: () => `UPDATE orders SET o_totalprice = o_totalprice + 1 WHERE o_orderkey % 800 = 3;
    UPDATE orders SET o_orderkey = o_orderkey + 8 WHERE o_orderkey % 1600 = 420`,
  // The newest half percent are yet to come, and the half percent before them have another price.
  newest: (rows: number) => `DELETE FROM orders WHERE o_orderkey > ${rows * 4 * 0.995};
    UPDATE orders SET o_totalprice = o_totalprice + 1 WHERE o_orderkey > ${rows * 4 * 0.99}`,
  same: () => 'SELECT 1',
};

interface Night {
  changes: keyof typeof LAST_NIGHT;
  hasView: boolean;
  isDistant?: boolean;
  /** A peer runs as the administrator. */
  isPeer?: boolean;
}

const loaderWith = (name: string, ...flags: string[]): Contender => ({
  name,
  command: (job) => rowferryCommand('transfer', job, '--sourcetable', 'orders', ...flags),
});

/** Gives every run its own copy of one vacuumed table, and notes how much write-ahead log the run caused. */
class Nights {
  readonly logBytes = new Map<string, number[]>();
  readonly #templates = new Map<string, Database>();

  constructor(
    private readonly tables: Tables,
    private readonly source: Source,
  ) {}

  async #templateFor(changes: Night['changes']): Promise<Database> {
    const made = this.#templates.get(changes);
    if (made) return made;
    const template = await this.tables.empty(postgres);
    const { rows } = this.source;
    const owned = `DO $$BEGIN CREATE ROLE ${LOADER} LOGIN PASSWORD '${LOADER}'; EXCEPTION WHEN duplicate_object THEN END$$;
      ALTER TABLE orders OWNER TO ${LOADER}; GRANT CREATE ON SCHEMA public TO ${LOADER}`;
    const packed = 'CLUSTER orders USING orders_pkey';
    await this.tables.fill(template, orders, rows, [LAST_NIGHT[changes](rows), packed, ...INDEXED.extras!, owned]);
    await template.close();
    this.#templates.set(changes, template);
    return template;
  }

  entrant(contender: Contender, { changes, hasView, isDistant, isPeer }: Night): Entrant['run'] {
    return async (scratch, limit) => {
      const target = await this.tables.copyOf(await this.#templateFor(changes));
      const asLoader = Object.assign(new URL(target.url), { username: LOADER, password: LOADER }).href;
      const urls = [this.source.database.url, isPeer ? target.url : asLoader];
      const links = await Promise.all(urls.map(async (url) => (isDistant ? overLink(url) : { url, close() {} })));
      try {
        if (hasView) await target.run(OTHERS_VIEW);
        await this.tables.settle(target);
        const before = await target.value('SELECT pg_current_wal_insert_lsn()');
        const [source, into] = [this.source.database, target].map((end, i) =>
          Object.create(end, { url: { value: links[i].url } }),
        );
        const job: Job = { source, target: into, load: INDEXED, scratch };
        const sample = await time(contender.command(job), scratch, limit);
        const bytes = Number(await target.value(`SELECT pg_current_wal_insert_lsn() - '${before}'`));
        this.logBytes.set(contender.name, [...(this.logBytes.get(contender.name) ?? []), bytes]);
        if ((await checksum(target, orders)) !== this.source.checksum)
          throw new Error("the rows differ from the source's");
        return !isPeer || contender.analyzes ? sample : await withAnalyze(sample, contender, target, 'orders');
      } finally {
        for (const link of links) link.close();
        await target.drop();
      }
    };
  }

  async close(): Promise<void> {
    for (const template of this.#templates.values()) await template.drop();
  }
}

function logTable({ logBytes }: Nights, results: Result[]): string {
  const megabytes = results.map(({ name }) => median(logBytes.get(name) ?? []) / 1e6);
  const [delta, , byDelete] = megabytes;
  return [
    markdownTable([['Contender', 'Write-ahead log, MB'], ...results.map(({ name }, i) => [name, whole(megabytes[i])])]),
    `\n- The delta's log is ${(delta / byDelete).toFixed(2)} of DELETE's (${verdict(`at most ${GOALS.shareOfLog}`, delta <= byDelete * GOALS.shareOfLog)})`,
  ].join('\n');
}

async function raceOnLoopback(nights: Nights, title: string, rows: number, runs: number): Promise<void> {
  const underView: Night = { changes: 'scattered', hasView: true };
  const reload = ['--loadmode', 'Truncate'];
  const entrant = (contender: Contender, night: Night, more?: Partial<Entrant>): Entrant => ({
    ...{ name: contender.name, run: nights.entrant(contender, night) },
    ...more,
  });
  const results = await race(
    title,
    [
      entrant(loaderWith("Under another role's view, by default", ...reload), underView),
      entrant(
        loaderWith('The plain reload, without the view', ...reload),
        { ...underView, hasView: false },
        { goal: 1 },
      ),
      entrant(loaderWith('Under the view, with --publish delete', ...reload, '--publish', 'delete'), underView, {
        once: true,
      }),
      entrant(loaderWith('Merge --deletemissing, nothing changed', '--loadmode', 'Merge', '--deletemissing'), {
        ...underView,
        changes: 'same',
      }),
    ],
    runs,
  );
  console.log(`${raceTable(title, rows, results)}\n${logTable(nights, results)}`);
}

export async function raceDeltas(tables: Tables, { rows: most, runs, admits }: Plan, chosen: string[]): Promise<void> {
  const rows = Math.ceil(most * INDEXED.share);
  for (const route of routes.filter(({ id, to }) => to === postgres && chosen.includes(id))) {
    const nights = new Nights(tables, await tables.source(route.from, orders, rows));
    await raceOnLoopback(nights, `${route.title}: 1% of ${whole(rows)} rows changed, all over the table`, rows, runs);
    if (route.from !== mysql) {
      const night: Night = { changes: 'newest', hasView: true, isDistant: true };
      const title = `${route.title}, both 20 ms away at 5 MB/s a connection: the newest 1% of ${whole(rows)} rows changed`;
      // Some peers drop the table, so they get one without the view.
      const peers = route.peers.filter(admits).map((peer) => ({
        ...asPeer(peer, 1 / GOALS.timesFaster),
        ...{ once: true, run: nights.entrant(peer, { ...night, hasView: false, isPeer: true }) },
      }));
      const ours = { name: rowferry.name, run: nights.entrant(rowferry, night) };
      console.log(raceTable(title, rows, await race(title, [ours, ...peers], runs)));
    }
    await nights.close();
  }
}
