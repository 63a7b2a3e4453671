import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { BULK_LOAD } from '../../test/support/tds/packets.js';
import { StandIn } from '../../test/support/tds/stand-in.js';
import { COUNTED, done } from '../../test/support/tds/tokens.js';
import { outputOf } from '../measure.js';
import { markdownTable, median, verdict, whole } from '../report.js';
import { copyChecksum, readBulkLoad, textChecksum, valuesChecksum } from './checksums.js';
import { blocks, replyOf, rowTokens } from './orders.js';
import type { Sample } from './timed.js';

const CONTENDERS = ['rowferry', 'tedious'];

interface Race {
  task: string;
  title: string;
  /** For each contender. */
  checksums: number[];
  leastRatio: number;
  leastRate?: number;
}

/** Bundled with the settings of the real program, so that no loader runs on their time. */
async function bundle(outdir: string): Promise<void> {
  await build({
    entryPoints: CONTENDERS.map((name) => fileURLToPath(new URL(`${name}.ts`, import.meta.url))),
    outdir,
    outExtension: { '.js': '.mjs' },
    ...{ bundle: true, splitting: true, minifySyntax: true, format: 'esm', platform: 'node', target: 'node20.19' },
    tsconfig: fileURLToPath(new URL('../../tsconfig.json', import.meta.url)),
    external: ['pg-native', 'oracledb', '@duckdb/*', 'odbc', 'hdb'],
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
    logLevel: 'warning',
  });
}

/** Serves one run from this process, and gives what the client or the server ended up with. */
async function measure(program: string, task: string, rows: number, reply: Buffer[], scratch: string): Promise<Sample> {
  let received = { rows: 0, sum: 0 };
  const standIn = await StandIn.start({
    answer({ type, payload, sql }) {
      if (type !== BULK_LOAD) return sql === 'SELECT * FROM orders' ? reply : undefined;
      const load = readBulkLoad(payload, received.sum);
      received = { rows: received.rows + load.rows, sum: load.sum };
      return done(COUNTED, load.rows);
    },
  });
  try {
    const sample = JSON.parse(await outputOf([process.execPath, program, task, standIn.url, String(rows)], scratch));
    return { checksum: received.sum, ...sample };
  } finally {
    await standIn.stop();
  }
}

function report({ title, leastRatio, leastRate }: Race, rows: number, seconds: number[][]): string {
  const [ours, theirs] = seconds.map((times) => rows / median(times));
  const lines = seconds.map((times, i) => [
    CONTENDERS[i],
    median(times).toFixed(2),
    `${Math.min(...times).toFixed(2)} to ${Math.max(...times).toFixed(2)}`,
    whole(rows / median(times)),
  ]);
  return [
    `\n## ${title}: ${whole(rows)} rows of orders, with a stand-in server\n`,
    markdownTable([['Contender', 'Median CPU, s', 'Range, s', 'Rows per CPU-second'], ...lines]),
    '',
    `- rowferry's rate / tedious's: ${(ours / theirs).toFixed(1)} (${verdict(`at least ${leastRatio}`, ours / theirs >= leastRatio)})`,
    ...(leastRate
      ? [
          `- rowferry's rows per CPU-second: ${whole(ours)} (${verdict(`at least ${whole(leastRate)}`, ours >= leastRate)})`,
        ]
      : []),
  ].join('\n');
}

/** The client's CPU for SQL Server's protocol, as Markdown. Throws unless every run ends with the right rows. */
export async function tdsRaces(rows: number, runs: number): Promise<string> {
  const races: Race[] = [
    {
      task: 'read',
      title: 'TDS to PostgreSQL binary, beside tedious reading',
      checksums: [copyChecksum(rows), valuesChecksum(rows)],
      leastRatio: 4,
      leastRate: 1_000_000,
    },
    { task: 'load', title: 'TDS bulk load', checksums: Array(2).fill(textChecksum(rows)), leastRatio: 5 },
  ];
  const reply = replyOf(blocks(rows, rowTokens), rows);
  const scratch = mkdtempSync(join(tmpdir(), 'rowferry-bench-'));
  try {
    await bundle(scratch);
    const sections: string[] = [];
    for (const race of races) {
      const seconds: number[][] = [[], []];
      for (let round = 0; round < runs; round++) {
        for (const turn of round % 2 === 0 ? [0, 1] : [1, 0]) {
          const name = CONTENDERS[turn];
          const sample = await measure(join(scratch, `${name}.mjs`), race.task, rows, reply, scratch);
          const [found, wanted] = [`${sample.rows}:${sample.checksum}`, `${rows}:${race.checksums[turn]}`];
          if (found !== wanted) throw new Error(`${race.title}: ${name} ended with ${found}, not ${wanted}`);
          seconds[turn].push(sample.cpuSeconds);
          console.error(
            `${race.title}, run ${round + 1} of ${runs}, ${name}: ${sample.cpuSeconds.toFixed(2)} s of CPU`,
          );
        }
      }
      sections.push(report(race, rows, seconds));
    }
    return sections.join('\n');
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
