import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

const UNIT = 'test/**/unit/**/*.test.ts';
const ORCHESTRATORS = 'test/orchestrators/*.test.ts';

/** With the unit tests, these are `npm test`: every job and every promise, on PostgreSQL, MariaDB and DuckDB. */
const QUICK = [
  'test/promises/**/*.test.ts',
  'test/released/*.test.ts',
  'test/cli/{dry-run,fasttransfer,first-errors,log,secrets,usage}.test.ts',
  'test/cases/{numbers,text,times}.test.ts',
  'test/diff/diff.test.ts',
  'test/docs/examples.test.ts',
  'test/export/formats.test.ts',
  'test/flows/{control,examples,query}.test.ts',
  'test/import/formats.test.ts',
  'test/migrate/schemas.test.ts',
  'test/nightly/{merge,watermark}.test.ts',
  'test/replicate/runbook.test.ts',
];

const LONG = /faults|package\.test|airflow\.test|model|pipeline|replicate\/|migrate\/|nightly\//;

/** A long file that starts last would leave the other workers idle, and a fresh checkout has no timings to go by. */
class LongFilesFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification) => (LONG.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

const common = { setupFiles: 'test/support/setup.ts', testTimeout: 120_000, hookTimeout: 120_000 };
const withServers = { ...common, globalSetup: 'test/support/global-setup.ts' };

export default defineConfig({
  test: {
    // Many tests wait for a timeout or a lock, so one worker a core would leave the cores idle.
    maxWorkers: Math.min(2 * availableParallelism(), 6),
    sequence: { sequencer: LongFilesFirst },
    reporters: ['default', './test/support/skip-report.ts'],
    // Every test file belongs to exactly one project.
    projects: [
      { test: { ...common, name: 'unit', include: [UNIT] } },
      { test: { ...withServers, name: 'quick', include: QUICK, exclude: [UNIT] } },
      {
        test: {
          ...withServers,
          name: 'thorough',
          include: ['test/**/*.test.ts'],
          exclude: [UNIT, ORCHESTRATORS, ...QUICK],
        },
      },
      {
        // Apart, so that only these tests wait for a Docker daemon and the image.
        test: {
          ...common,
          name: 'orchestrators',
          include: [ORCHESTRATORS],
          globalSetup: [
            withServers.globalSetup,
            'test/orchestrators/support/global-setup.ts',
            'test/orchestrators/support/kestra-engine/global-setup.ts',
          ],
          testTimeout: 300_000,
        },
      },
    ],
  },
});
