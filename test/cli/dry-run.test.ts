import { describe, expect, test } from 'vitest';
import { engines, load, transfer } from '../support/index.js';
import { expectFruit, fruit } from './support.js';

const DRY = { sourcetable: 'fruit', 'dry-run': true } as const;

describe.for(engines)('--dry-run on $name', (engine) => {
  test.for([
    { flags: { loadmode: 'Append' }, way: 'direct', route: 'append' },
    { flags: { loadmode: 'Create', targettable: 'missing' }, way: expect.any(String), route: 'create' },
    {
      flags: { loadmode: 'Truncate', useworktables: true, idempotencykey: 'key', publish: 'delete' },
      way: 'staged',
      route: 'delete',
    },
  ] as const)('prints the plan for $route and writes nothing', async ({ flags, way, route }) => {
    const { source, target } = await fruit(engine, engine);
    await target.run(`INSERT INTO fruit VALUES (9, 'old')`);
    const run = await load(source, target, { ...DRY, ...flags });
    expect([run.word('Load Way'), run.word('Publish Route')]).toEqual([way, route]);
    expect(run.messages).not.toContain('Completed Load');
    expect(await target.tables()).toEqual(['fruit']);
    await expectFruit(target, ['old']);
  });

  test('prints the GRANTs that are missing, and they are enough', async () => {
    const { source, target } = await fruit(engine, engine);
    await target.run(`INSERT INTO fruit VALUES (9, 'old')`);
    const account = await target.account({ fruit: 'SELECT' });
    const flags = { sourcetable: 'fruit', loadmode: 'Truncate' };
    const run = await transfer(source, account, { ...flags, ...DRY });
    const grants = run.expectExit(1).stdout.match(/GRANT [A-Z, ]+ ON \S+ TO [^\s;]+/g) ?? [];
    expect(grants.join(), String(run)).toMatch(/INSERT.*DELETE|DELETE.*INSERT/);
    await expectFruit(target, ['old']);

    for (const grant of grants) await target.run(grant);
    await load(source, account, flags);
    await expectFruit(target);
  });

  test('prints the GRANT that the source lacks', async () => {
    const { source, target } = await fruit(engine, engine);
    const account = await source.account({ fruit: 'INSERT' });
    const run = await transfer(account, target, DRY);
    expect(run.expectExit(1).stdout).toMatch(new RegExp(`GRANT SELECT ON \\S*fruit\\S* TO \\W?${account.user}`));
  });

  test('fails where the load would be refused', async () => {
    const { source, target } = await fruit(engine, engine);
    await target.run('ALTER TABLE fruit DROP COLUMN name');
    expect((await transfer(source, target, DRY)).expectExit(1).error).toMatch(/column/);
  });
});
