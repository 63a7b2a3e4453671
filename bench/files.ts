import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Database } from '../test/support/database.js';
import { askDuckdb } from '../test/support/duckdb-reader.js';
import { postgres } from '../test/support/engines/index.js';
import { withAnalyze } from './analyze.js';
import { type Contender, type Job, rowferry } from './contenders.js';
import { loads } from './loads.js';
import { outputOf, time } from './measure.js';
import { dlt, ingestr, sling } from './peers.js';
import { psql } from './pipes.js';
import { type Entrant, race } from './race.js';
import { type Heat, overview, raceTable } from './report.js';
import { createTable, type Source, type Tables } from './tables.js';
import { Targets } from './targets.js';
import { type Plan, asPeer } from './transfers.js';

const [load] = loads;
/** Sling is left out of the Parquet races, since it would download DuckDB for them. */
const PARQUET_PEERS = [ingestr, dlt];
const PEERS = [...PARQUET_PEERS, sling];
/** The part of `--rows` that the imports of CSV take. */
const CSV_SHARE = 1 / 3;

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

type Importer = Contender<Job<string, Database>>;

const copyFrom = (file: string) => `\\copy ${load.shape.table} FROM '${file}' CSV HEADER`;

const psqlCopyIn: Importer = {
  name: 'psql \\copy',
  goal: 1.2,
  command: ({ source, target }) => psql(target, copyFrom(source)),
};

/** psql is told the types, which every other contender has to find. */
const psqlCreate: Importer = {
  name: 'psql \\copy',
  goal: 2,
  command: ({ source, target }) => psql(target, createTable(postgres, load.shape), copyFrom(source)),
};

function importing(tables: Tables, source: Source, file: string, contender: Importer): Entrant['run'] {
  return (scratch, limit) =>
    new Targets(tables, postgres, source, load).measure(async (target) => {
      const sample = await time(contender.command({ source: file, target, load, scratch }), scratch, limit);
      return withAnalyze(sample, contender, target, load.shape.table);
    });
}

/** Each contender chooses its own types, so the values are cast to the source's for the checksum. */
function creating(tables: Tables, source: Source, file: string, contender: Importer): Entrant['run'] {
  const { table } = load.shape;
  const values = load.shape.columns(postgres).map(({ name, type }) => `${name}::${type}`);
  const flags = contender === rowferry ? ['--loadmode', 'Create'] : [];
  return (scratch, limit) =>
    tables.using(postgres, async (target) => {
      const command = [...contender.command({ source: file, target, load, scratch }), ...flags];
      const sample = await withAnalyze(await time(command, scratch, limit), contender, target, table);
      if ((await target.checksum(table, values)) !== source.checksum)
        throw new Error("the rows differ from the source's");
      return sample;
    });
}

async function heat<Peer extends Contender<never>>(
  title: string,
  { rows }: Source,
  peers: Peer[],
  { runs, admits }: Plan,
  running: (contender: Peer | typeof rowferry) => Entrant['run'],
): Promise<Heat> {
  const others = peers.filter(admits).map((peer) => ({ ...asPeer(peer, peer.goal), run: running(peer) }));
  const results = await race(title, [{ name: rowferry.name, run: running(rowferry) }, ...others], runs);
  console.log(raceTable(title, rows, results));
  return { title, rows, results };
}

async function inFolder(work: (folder: string) => Promise<void>): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'rowferry-bench-'));
  await work(folder).finally(() => rmSync(folder, { recursive: true }));
}

/** Prints a section of Markdown for each export from PostgreSQL, and for the import of Parquet. */
export async function raceFiles(tables: Tables, plan: Plan): Promise<void> {
  const source = await tables.source(postgres, load.shape, plan.rows);
  await inFolder(async (folder) => {
    const file = join(folder, 'orders.parquet');
    await outputOf(rowferry.command({ source: source.database, target: file, load, scratch: folder }), folder);
    await heat('PostgreSQL to CSV', source, [psqlCopy], plan, (it) => exporting(source, 'csv', it));
    const heats = [
      await heat('PostgreSQL to Parquet', source, PARQUET_PEERS, plan, (it) => exporting(source, 'parquet', it)),
      await heat('Parquet to PostgreSQL', source, PARQUET_PEERS, plan, (it) => importing(tables, source, file, it)),
    ];
    console.log(overview('Parquet', heats));
  });
}

/** Prints a section of Markdown for CSV into a table that exists, and one for CSV into a new table. */
export async function raceCsvImports(tables: Tables, plan: Plan): Promise<void> {
  const source = await tables.source(postgres, load.shape, Math.ceil(plan.rows * CSV_SHARE));
  await inFolder(async (folder) => {
    const file = join(folder, 'orders.csv');
    await outputOf(psqlCopy.command({ source: source.database, target: file, load, scratch: folder }), folder);
    const heats = [
      await heat('CSV to PostgreSQL', source, [psqlCopyIn, ...PEERS], plan, (it) =>
        importing(tables, source, file, it),
      ),
      await heat('CSV to a new table', source, [psqlCreate, ...PEERS], plan, (it) =>
        creating(tables, source, file, it),
      ),
    ];
    console.log(overview('CSV', heats));
  });
}
