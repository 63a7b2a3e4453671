import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    // Tests mostly wait for child processes, so no core needs to be kept free for vitest itself.
    maxWorkers: Math.min(availableParallelism(), 4),
    projects: [
      { test: { name: 'unit', include: ['test/**/unit/**/*.test.ts'], testTimeout: 30_000 } },
      {
        test: {
          name: 'servers',
          include: ['test/**/*.test.ts'],
          exclude: ['test/**/unit/**', 'test/orchestrators/**'],
          globalSetup: 'test/support/global-setup.ts',
          setupFiles: 'test/support/setup.ts',
          testTimeout: 120_000,
          hookTimeout: 120_000,
        },
      },
      {
        // Apart, so that only these tests wait for a Docker daemon and the image.
        test: {
          name: 'orchestrators',
          include: ['test/orchestrators/*.test.ts'],
          globalSetup: ['test/support/global-setup.ts', 'test/orchestrators/support/global-setup.ts'],
          setupFiles: 'test/support/setup.ts',
          testTimeout: 300_000,
          hookTimeout: 120_000,
        },
      },
    ],
  },
});
