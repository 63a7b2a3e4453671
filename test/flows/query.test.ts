import { expect, test } from 'vitest';
import { engines, freshDatabase } from '../support/index.js';
import { between, flowFile, outputsOf, query, runFlow, show } from './support.js';

/** What a split at each semicolon, or a transaction, would break. */
const OWN_SQL: Record<string, string> = {
  postgres: 'VACUUM marks; DO $$ BEGIN INSERT INTO marks VALUES (4); END $$',
  mysql: 'CREATE PROCEDURE mark() BEGIN INSERT INTO marks VALUES (4); END; CALL mark()',
};

test.for(engines)(
  'a Query on $name is one transaction unless autocommit is set, and outputs its first row',
  async (engine) => {
    const target = await freshDatabase(engine, 'CREATE TABLE marks (id INT PRIMARY KEY)');
    const twice = (id: number) => `INSERT INTO marks VALUES (${id}); INSERT INTO marks VALUES (${id})`;
    const tasks = [
      query('undone', twice(1), { allowFailure: true }),
      query('half_done', `${OWN_SQL[engine.dialect]}; ${twice(2)}`, { autocommit: true, allowFailure: true }),
      { id: 'read', type: 'rowferry.Query', fileInput: 'read.sql' },
      query('change', 'SELECT 1; UPDATE marks SET id = id + {{ outputs.read.vars.row.id }} * 10'),
    ];
    const script = `\uFEFFINSERT INTO marks VALUES (3); -- a comment; with a semicolon\r
    SELECT id, 'é;' AS words, NULL AS nothing, 9007199254740993.10 AS exact FROM marks ORDER BY id; -- the end`;
    const file = flowFile(
      { ...between(undefined, target), tasks, finally: ['undone', 'read', 'change'].map(show) },
      { 'read.sql': script },
    );
    const run = (await runFlow(file)).expectExit(0);

    expect(await target.column('SELECT id FROM marks ORDER BY id')).toEqual(['22', '23', '24']);
    expect(outputsOf(run, 'undone')).toMatchObject({
      exitCode: 1,
      vars: { error: expect.stringMatching(/duplicate/i) },
    });
    const row = { id: '2', words: 'é;', nothing: null, exact: '9007199254740993.10' };
    expect(outputsOf(run, 'read').vars).toMatchObject({ totalRows: 3, row });
    expect(outputsOf(run, 'change').vars.totalRows).toBe(3);
    expect(outputsOf(run, 'change').vars.row).toBeUndefined();
  },
);
