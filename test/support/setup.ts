import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, beforeEach } from 'vitest';
import { dropSpares } from './fixtures.js';
import { killLeftoverRuns } from './rowferry.js';
import { skipWith } from './servers/missing.js';

// Every flow that a test runs keeps a record, which must not end up in the developer's own history.
const state = join(tmpdir(), `rowferry-state-${randomUUID()}`);
process.env.XDG_STATE_HOME = state;
afterAll(() => rmSync(state, { recursive: true, force: true }));

beforeEach(({ skip, onTestFinished }) => {
  skipWith(skip);
  onTestFinished(() => skipWith(undefined));
});
// A run left by a failed test would hold locks that keep its databases from being dropped.
afterEach(killLeftoverRuns);
afterAll(dropSpares);
