import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Database } from '../test/support/database.js';
import { askDuckdb } from '../test/support/duckdb-reader.js';
import { postgres } from '../test/support/engines/index.js';
import { type Contender, type End, type Job, rowferry } from './contenders.js';
import { loads } from './loads.js';
import { outputOf, time } from './measure.js';
import { dlt, ingestr, sling } from './peers.js';
import { psql } from './pipes.js';
import { type Entrant, race } from './race.js';
import { type Heat, overview, raceTable } from './report.js';
import type { Source, Tables } from './tables.js';
import { Targets } from './targets.js';
import { type Plan, asPeer } from './transfers.js';

const [load] = loads;
const PEERS = [ingestr, dlt, sling];

type Exporter = Contender<Job<Database, string>>;

const psqlCopy: Exporter = {
  name: 'psql \\copy',
  command: ({ source, target }) => psql(source, `\\copy ${load.shape.table} TO '${target}' CSV HEADER`),
};

const READERS = {
  csv: (file: string) => `read_csv('${file}', header = true, all_varchar = true)`,
  // dlt makes a folder of that name.
  parquet: (file: string) => `read_parquet('${file}${statSync(file).isDirectory() ? '/**/*.parquet' : ''}')`,
};

/** DuckDB reads the file, and computes the checksum that the server does. */
function exporting(source: Source, format: keyof typeof READERS, contender: Exporter): Entrant['run'] {
  const row = `concat_ws('|', ${load.shape.columns(postgres).map(({ name, type }) => `${name}::${type}`)})`;
  return async (scratch, limit) => {
    const target = join(scratch, `orders.${format}`);
    const sample = await time(contender.command({ source: source.database, target, load, scratch }), scratch, limit);
    const hash = `('0x' || left(md5(${row}), 15))::BIGINT`;
    const [sums] = await askDuckdb(`SELECT count(*), sum(${hash}) FROM ${READERS[format](target)}`);
    if (sums.join(':') !== source.checksum) throw new Error("the rows differ from the source's");
    return sample;
  };
}

/** Prints a section of Markdown for each way between PostgreSQL and a file. */
export async function raceFiles(tables: Tables, { rows, runs, admits }: Plan): Promise<void> {
  const source = await tables.source(postgres, load.shape, rows);
  async function heat<Peer extends Contender<never>>(
    title: string,
    peers: Peer[],
    running: (contender: Peer | typeof rowferry) => Entrant['run'],
  ): Promise<Heat> {
    const others = peers.filter(admits).map((peer) => ({ ...asPeer(peer), run: running(peer) }));
    const results = await race(title, [{ name: rowferry.name, run: running(rowferry) }, ...others], runs);
    console.log(raceTable(title, rows, results));
    return { title, rows, results };
  }

  const folder = mkdtempSync(join(tmpdir(), 'rowferry-bench-'));
  const file = join(folder, 'orders.parquet');
  const targets = new Targets(tables, postgres, source, load);
  const importing =
    (contender: Contender<Job<End, End>>): Entrant['run'] =>
    (scratch, limit) =>
      targets.measure((target) => time(contender.command({ source: file, target, load, scratch }), scratch, limit));
  try {
    await outputOf(rowferry.command({ source: source.database, target: file, load, scratch: folder }), folder);
    await heat('PostgreSQL to CSV', [psqlCopy], (contender) => exporting(source, 'csv', contender));
    const heats = [
      await heat('PostgreSQL to Parquet', PEERS, (contender) => exporting(source, 'parquet', contender)),
      await heat('Parquet to PostgreSQL', PEERS, importing),
    ];
    console.log(overview('Parquet', heats));
  } finally {
    rmSync(folder, { recursive: true });
  }
}
