import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { digest } from '../../runner/digest/text-digest.js';
import { Failure } from '../../runner/errors.js';
import { SURVEY_FOR_DELTA } from '../../runner/transfer/delta/survey.js';
import { KEYS_ARE_REQUIRED, MISSING_GRANT_TO_STAGE } from '../../runner/transfer/load/staged.js';
import { SNAPSHOTS_ARE_HIDDEN } from '../../runner/transfer/plan/choose-loader.js';
import { decide } from '../../runner/transfer/plan/decide.js';
import { withProbes } from '../../runner/transfer/plan/gather-facts.js';
import { LOG_IS_READ, SHADOW_FOR_NEW_TABLE } from '../../runner/transfer/publish/routes/create.js';
import { PUBLISH_STEPS } from '../../runner/transfer/publish/routes/non-transactional.js';
import { MISSING_GRANT_TO_CREATE, SHADOW_FOR_SWAP } from '../../runner/transfer/publish/routes/swap.js';

const SHADOW = { create: ['create'], finish: ['index'], install: ['rename'] };
const STEP = { how: 'one statement', effects: [], bypasses: [] };
const ID = { name: 'id', type: { kind: 'integer' } };
const SURVEY = {
  primaryKey: ['id'],
  columns: [ID],
  keysTo: [],
  onUpdate: [],
  mayRead: true,
  comparesKeys: true,
  mayUpdate: true,
};
const GRANT = 'GRANT CREATE ON SCHEMA s TO etl';

const SERVERS = {
  postgres: { hasTransactions: true, transactionalDdl: true, gainsFromWriters: true, isolatesRows: 'while writing' },
  mysql: { hasTransactions: true, transactionalDdl: false, gainsFromWriters: true, isolatesRows: 'while publishing' },
  duckdb: { hasTransactions: true, transactionalDdl: true, writesAlone: true },
  clickhouse: { hasTransactions: false, transactionalDdl: false },
};

/** A case changes a small, filled and indexed table on PostgreSQL, whose owner reloads it with one reader. */
function inputsFor({ on = 'postgres', table = {}, write, read, run, answers, ...facts }) {
  const {
    swap = SHADOW,
    mayCreate = true,
    logIsRead = false,
    snapshotsHidden = false,
    steps = {},
    survey,
  } = answers ?? {};
  const known = new Map<unknown, unknown>([
    [SHADOW_FOR_SWAP, swap],
    [SHADOW_FOR_NEW_TABLE, SHADOW],
    [MISSING_GRANT_TO_CREATE, mayCreate ? undefined : GRANT],
    [MISSING_GRANT_TO_STAGE, mayCreate ? undefined : GRANT],
    [KEYS_ARE_REQUIRED, false],
    [LOG_IS_READ, logIsRead],
    [SURVEY_FOR_DELTA, survey && { ...SURVEY, ...survey }],
    [SNAPSHOTS_ARE_HIDDEN, snapshotsHidden],
    ...Object.entries(PUBLISH_STEPS).map(([kind, probe]) => [probe, steps[kind] ?? STEP] as const),
  ]);
  const asked = new Set();
  const usual = {
    columns: [ID],
    onInsert: [],
    isEmpty: false,
    indexed: true,
    transactional: true,
    referrers: [],
    children: [],
    onDelete: [],
    onInsert: [],
  };
  const spec = {
    read: { split: { method: 'Auto', degree: -2 }, ...read },
    write: { mode: 'Truncate', ...write },
    run: { purpose: 'load', lifetime: 'process', ...run },
  };
  const all = {
    table: { schema: 's', name: 't' },
    existing: table === 'missing' ? undefined : { ...usual, ...table },
    increment: spec.write.mode === 'Merge' || spec.read.watermark ? { key: [], guardedKeys: [] } : undefined,
    server: SERVERS[on],
    readers: 1,
    cores: 2,
    workNames: { shadow: { schema: 's', name: 'shadow' }, staging: { schema: 'w', name: 'staging' } },
    answer: (probe) => (asked.add(probe), known.get(probe)),
    ...facts,
  };
  return { facts: all, spec, asked };
}

function strategyFor(given) {
  const { facts, spec } = inputsFor(given);
  return decide(facts, spec);
}

const append = { mode: 'Append' };
const merge = { mode: 'Merge' };
const rejects = { path: 'bad.jsonl', limit: 5 };
const empty = { isEmpty: true };
const bare = { isEmpty: true, indexed: false };
const noSwap = { swap: 'it has a grant' };
const unswappable = (survey = {}) => ({ isLarge: true, answers: { ...noSwap, survey } });
const audited = { onDelete: ['trigger audit'] };
const myisam = { on: 'mysql', table: { transactional: false } };
const fed = { steps: { swap: { ...STEP, bypasses: ['the view v'] } } };
const resumed = (earlier) => ({ run: { lifetime: 'resumable' }, readers: 2, earlier });

describe('the route, the way, and the reason that the log gives for one of them', () => {
  // prettier-ignore
  test.each([
    ['a reload', {}, 'swap', 'direct', 'everything on the table survives it'],
    ['a reload with several readers', { readers: 3 }, 'swap', 'staged', '3 writers in parallel'],
    ['the same on a server with one writer', { readers: 3, on: 'duckdb' }, 'swap', 'direct', 'one transaction'],
    ['a large reload where DDL rolls back', { isLarge: true }, 'swap', 'direct', 'one transaction'],
    ['a large reload where DDL commits', { isLarge: true, on: 'mysql' }, 'swap', 'fanned', '2 writers share'],
    ['the same with a degree', { isLarge: true, on: 'mysql', read: { split: { degree: 9 } } }, 'swap', 'fanned', '9 writers share'],
    ['the same over a slow link', { isLarge: true, on: 'mysql', hasSlowTarget: true }, 'swap', 'fanned', '4 writers share'],
    ['an append over a slow link', { write: append, readers: 4, hasSlowTarget: true }, 'append', 'staged', '4 writers in parallel'],
    ['the same into a table with a rule', { write: append, readers: 4, hasSlowTarget: true, table: { onInsert: ['rule r'] } }, 'append', 'direct', 'one transaction'],
    ['a reload with several readers into a full server', { readers: 4, targetIsFull: true }, 'swap', 'direct', 'one transaction'],
    ['the same where the target assigns ids', { isLarge: true, on: 'mysql', assignsIds: true }, 'swap', 'direct', 'one transaction'],
    ['the same among several tables', { isLarge: true, on: 'mysql', run: { tablesAtOnce: 4 } }, 'swap', 'direct', 'one transaction'],
    ['a table that a swap would not preserve', { answers: noSwap }, 'delete', 'direct', 'no swap, as it has a grant'],
    ['a large one', unswappable(), 'delta', 'staged', 'no swap, as it has a grant'],
    ['a small one', { ...unswappable(), isLarge: false }, 'delete', 'direct', 'no swap, as it has a grant'],
    ['a large one without a key', unswappable({ primaryKey: [] }), 'delete', 'direct', 'no delta, as it has no primary key'],
    ['a large one with an INSERT trigger', { ...unswappable(), table: { onInsert: ['trigger t'] } }, 'delete', 'direct', 'trigger t would fire only'],
    ['the same as asked', { ...unswappable(), table: { onInsert: ['trigger t'] }, write: { publish: 'delta' } }, 'delta', 'staged', 'as asked'],
    ['a large one with bad rows', { ...unswappable(), write: { rejects } }, 'delete', 'direct', '--maxerrors leaves rows out'],
    ['a table that others refer to', { table: { referrers: ['s.child'] }, answers: { survey: {} } }, 'delta', 'staged', 'other tables refer'],
    ['an account that may not create', { answers: { mayCreate: false } }, 'delete', 'direct', 'may not create tables'],
    ['a table with a DELETE trigger', { table: audited, answers: noSwap }, 'truncate', 'staged', 'DELETE would fire trigger audit'],
    ['the same without the right to stage', { table: audited, answers: { mayCreate: false } }, 'truncate', 'direct', 'one transaction'],
    ['an empty table without indexes', { table: bare }, 'none', 'direct', 'the table is empty'],
    ['an empty table that cannot be swapped', { table: empty, answers: noSwap }, 'none', 'direct', 'the table is empty'],
    ['a large table that was just created', { table: bare, isLarge: true, write: { isNewTable: true } }, 'truncate', 'direct', 'the table is new'],
    ['DELETE as asked, triggers and all', { table: audited, write: { publish: 'delete' } }, 'delete', 'direct', 'as asked'],
    ['TRUNCATE as asked', { write: { publish: 'truncate' } }, 'truncate', 'direct', 'as asked'],
    ['the same from the same server', { write: { publish: 'truncate' }, sharesServer: true }, 'truncate', 'staged', 'might wait for the lock'],
    ['a key that a rename cannot commit with', { on: 'mysql', write: { idempotencyKey: 'k' } }, 'delete', 'direct', 'idempotency key'],
    ['a small table in a shared snapshot', { sharesSnapshot: true }, 'delete', 'direct', 'the table is small'],
    ['a table that is linked in the target', { table: { referrers: ['s.child'] }, linkage: 'in the target' }, 'delete', 'staged', 'with the linked tables'],
    ['a table without transactions', myisam, 'swap', 'staged', 'the table has no transactions'],
    ['committing each chunk', { write: { commitsChunks: true } }, 'delete', 'chunk', 'a failure will leave'],
    ['verifying', { write: { verify: true } }, 'swap', 'staged', 'to be verified'],
    ['bad rows that are found while writing', { write: { rejects } }, 'delete', 'direct', 'meet its constraints'],
    ['bad rows in a table that refers to itself', { write: { rejects }, refersToItself: true }, 'delete', 'staged', 'to find the rows'],
    ['bad rows that are found while publishing', { on: 'mysql', write: { rejects } }, 'delete', 'staged', 'to find the rows'],

    ['an append', { write: append }, 'append', 'direct', 'the load mode is Append'],
    ['an append through a work table', { write: { ...append, useWorkTables: true } }, 'append', 'staged', 'as asked'],
    ['a large append to an empty table', { write: append, table: empty, isLarge: true }, 'swap', 'fanned', 'a copy loads faster'],
    ['the same where DDL commits', { write: append, table: empty, isLarge: true, on: 'mysql' }, 'append', 'direct', 'the load mode is Append'],
    ['an append with a watermark', { write: append, read: { watermark: 'id' } }, 'merge', 'staged', 'only rows that the table lacks'],
    ['the same into an empty table', { write: append, read: { watermark: 'id' }, table: empty }, 'append', 'direct', 'the load mode is Append'],
    ['a merge', { write: merge }, 'merge', 'staged', 'the server compares the rows'],

    ['a new table', { table: 'missing' }, 'create', 'direct', 'the table does not exist'],
    ['a large new table', { table: 'missing', isLarge: true }, 'create', 'fanned', '2 writers share'],
    ["the same where others' snapshots are hidden", { table: 'missing', isLarge: true, answers: { snapshotsHidden: true } }, 'create', 'direct', 'one transaction'],
    ['the same where the log is read', { table: 'missing', isLarge: true, answers: { logIsRead: true } }, 'create', 'direct', 'under its own name'],

    ['a resumed swap', resumed({ shadowDigest: digest(SHADOW) }), 'swap', 'staged', 'chunks outlive their process'],
    ['the same after a change of the table', resumed({ shadowDigest: 'another' }), 'delete', 'staged', 'has changed since the plan'],
    ['the same after a swap that died', resumed({ shadowDigest: digest(SHADOW), isIndexed: true }), 'delete', 'staged', 'stopped part way'],

    ['an append without transactions', { on: 'clickhouse', write: append }, 'append', 'staged', 'the server has no transactions'],
    ['a reload without transactions', { on: 'clickhouse' }, 'swap', 'staged', 'everything on the table survives it'],
    ['the same past a view, as asked', { on: 'clickhouse', answers: fed, write: { publish: 'swap' } }, 'swap', 'staged', 'as asked'],
    ['the same into an empty table', { on: 'clickhouse', answers: fed, table: empty }, 'none', 'staged', 'the table is empty'],
  ])('%s', (_, given, route, way, reason) => {
    const { publisher, loader } = strategyFor(given);
    expect([publisher.route, loader.way]).toEqual([route, way]);
    expect(`${publisher.reason}; ${loader.reason}`).toContain(reason);
  });
});

describe('a load that could not keep the promises is refused', () => {
  // prettier-ignore
  test.each([
    ['foreign keys refer to the table', { table: { referrers: ['s.child'] } }, 'AFFECTS_OTHER_TABLES', 'foreign keys in s.child'],
    ['it has inheritance children', { table: { children: ['s.child'] } }, 'AFFECTS_OTHER_TABLES', 'inheritance children'],
    ['DELETE fires a trigger, and TRUNCATE commits', { on: 'mysql', table: audited, answers: noSwap }, 'AFFECTS_OTHER_TABLES', 'Add --publish delete'],
    ['DELETE and TRUNCATE both fire one', { table: { ...audited, spoilsTruncate: 'TRUNCATE would too' }, answers: noSwap }, 'AFFECTS_OTHER_TABLES', 'Choose one'],
    ['DELETE is barred', { table: { barsDelete: 'it has no replica identity' }, answers: noSwap }, 'UNSAFE_PUBLISH', 'no replica identity'],
    ['a swap was asked for in vain', { write: { publish: 'swap' }, answers: noSwap }, 'UNSAFE_PUBLISH', 'Cannot swap s.t: it has a grant'],
    ['a delta was asked for in vain', { write: { publish: 'delta' } }, 'UNSAFE_PUBLISH', 'the engine has no such route'],
    ['TRUNCATE would not roll back', { on: 'mysql', write: { publish: 'truncate' } }, 'UNSAFE_PUBLISH', 'does not roll back'],
    ['DELETE would not roll back', { ...myisam, answers: noSwap }, 'UNSAFE_PUBLISH', 'there can be none, as it has a grant'],
    ['the server has no DELETE', { on: 'clickhouse', write: { publish: 'delete' } }, 'UNSAFE_PUBLISH', 'no DELETE to roll back'],
    ['a swap would bypass a view', { on: 'clickhouse', answers: fed }, 'UNSAFE_PUBLISH', 'feeds the view v'],
  ])('%s', (_, given, code, words) => {
    const failure = { code, message: expect.stringContaining(words), subject: { side: 'target', table: 's.t' } };
    expect(() => strategyFor(given)).toThrow(expect.objectContaining(failure));
  });
});

test.each([
  [{}, ['INSERT']],
  [{ answers: noSwap }, ['INSERT', 'DELETE']],
  [{ write: { publish: 'truncate' } }, ['INSERT', 'TRUNCATE']],
  [{ write: { ...merge, deleteMissing: true } }, ['INSERT', 'UPDATE', 'DELETE']],
  [{ write: append, read: { watermark: 'id' } }, ['INSERT']],
  [{ table: 'missing' }, ['CREATE']],
])('the route for %j needs %j', (given, rights) => {
  expect(strategyFor(given).publisher.rights).toEqual(rights);
});

test('a load that has to be staged says which grant it lacks for that', () => {
  expect(strategyFor({ write: merge, answers: { mayCreate: false } }).loader.missingGrant).toBe(GRANT);
});

test('a plain append asks the server nothing', () => {
  const { facts, spec, asked } = inputsFor({ write: append });
  decide(facts, spec);
  expect(asked.size).toBe(0);
});

test('a probe runs once, and only if the decision reads it', async () => {
  const calls = [];
  const [first, second, unread] = [1, 2, 3].map((n) => async () => (calls.push(n), n));
  const sum = await withProbes({}, (answer) => answer(first) + answer(first) + answer(answer(first) ? second : unread));
  expect([sum, calls]).toEqual([4, [1, 2]]);
});

test('whatever the facts, the strategy keeps all or nothing, or the load is refused', () => {
  const [flag, oneOf] = [fc.boolean(), fc.constantFrom];
  const cases = fc.record({
    on: oneOf(...Object.keys(SERVERS)),
    table: fc.record({ isEmpty: flag, indexed: flag, transactional: flag, onDelete: oneOf([], ['trigger audit']) }),
    write: fc.record({
      mode: oneOf('Append', 'Truncate'),
      publish: oneOf(undefined, undefined, 'swap', 'delete', 'truncate'),
      rejects: oneOf(undefined, rejects),
      verify: flag,
    }),
    answers: fc.record({ swap: oneOf(SHADOW, 'it has a grant'), mayCreate: flag }),
    readers: oneOf(1, 3),
    isLarge: flag,
    sharesSnapshot: flag,
  });
  const holds = fc.property(cases, (given) => {
    const { on, table, write } = given;
    let strategy;
    try {
      strategy = strategyFor(given);
    } catch (error) {
      return void expect(error).toBeInstanceOf(Failure);
    }
    const { publisher, loader, work } = strategy;
    const server = SERVERS[on];
    if (!server.hasTransactions || !table.transactional || write.verify) expect(loader.way).toBe('staged');
    expect(work !== undefined).toBe(loader.way === 'staged' || publisher.route === 'swap');
    if (publisher.route === 'truncate' && !write.publish) expect(server.transactionalDdl).toBe(true);
    if (publisher.route === 'delete' && !table.isEmpty) expect(table.transactional).toBe(true);
    if (publisher.route === 'delete' && !write.publish) expect(table.onDelete).toEqual([]);
    if (write.mode === 'Append' && !table.isEmpty) expect(publisher.route).toBe('append');
  });
  fc.assert(holds, { seed: 1, numRuns: 2000 });
});
