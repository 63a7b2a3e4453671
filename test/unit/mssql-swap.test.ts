import { describe, expect, onTestFinished, test } from 'vitest';
import type { ShadowTable } from '../../runner/engines/api/target.js';
import { MssqlSession } from '../../runner/engines/mssql/session.js';
import { planSwap } from '../../runner/engines/mssql/swap/plan.js';
import { MssqlTarget } from '../../runner/engines/mssql/target.js';
import { mssqlColumn } from '../../runner/engines/mssql/types.js';
import { sourceAccess } from '../support/tds/access.js';
import { StandIn } from '../support/tds/stand-in.js';
import { records } from '../support/tds/tokens.js';

/* The stand-in runs no SQL. These tests show what is sent for a given catalog, and not what SQL Server makes of it. */

type Row = Record<string, string | number | null>;

const TABLE = { schema: 'dbo', name: 'orders' };
const WORK = { schema: 'dbo', name: 'w' };

async function connected(answer: (sql: string) => Row[] | undefined) {
  const standIn = await StandIn.start({
    answer({ sql }) {
      const rows = answer(sql);
      const blank = Object.fromEntries((rows ?? []).flatMap(Object.keys).map((name) => [name, null]));
      return rows?.length ? records(...rows.map((row) => ({ ...blank, ...row }))) : undefined;
    },
  });
  onTestFinished(() => standIn.stop());
  const session = await MssqlSession.open(await sourceAccess({ source: standIn.url }), new AbortController());
  onTestFinished(() => session.close());
  return { session, standIn };
}

describe('the plan', () => {
  const PRIMARY = { space_name: 'PRIMARY', space_type: 'FG', in_default_space: 1, data_space_id: 1 };
  const KEY = { ...PRIMARY, index_id: 1, name: 'pk', type: 1, is_primary_key: 1 };
  const int = (name: string) => mssqlColumn(name, { type: 'int' });
  const typed = [
    { ...int('id'), nullable: false, counter: '1' },
    { ...int('code'), nullable: true },
    { ...int('batch'), nullable: false },
    { ...int('twice'), nullable: true, generated: true, expression: '([code]*(2))' },
  ];
  const columns = [
    { column_id: '1', is_identity: 'true' },
    { column_id: '2', default_object_id: '8' },
    { column_id: '3', default_object_id: '9' },
    { column_id: '4', is_computed: 'true' },
  ];
  const USUAL: Record<string, Row[]> = {
    'sys.indexes': [KEY],
    'sys.index_columns': [
      { index_id: 1, key_ordinal: 1, column_name: 'id' },
      { index_id: 2, key_ordinal: 1, column_name: 'code' },
    ],
    'sys.default_constraints': [
      { parent_column_id: 2, definition: '((0))' },
      { parent_column_id: 3, definition: '((7))' },
    ],
    'sys.computed_columns': [{ name: 'twice', is_persisted: 1 }],
  };

  async function planned(views: Record<string, Row[]>, loaded = typed.slice(0, 2)) {
    const { session } = await connected((sql) => ({ ...USUAL, ...views })[/FROM (sys\.\w+)/.exec(sql)?.[1] ?? '']);
    return planSwap(session, TABLE, WORK, { table: {}, columns, typed }, loaded);
  }

  test('copies the identity, expressions, checks, compression and filegroups', async () => {
    const cold = { space_name: 'co]ld', in_default_space: 0, data_compression: 2, data_compression_desc: 'PAGE' };
    const filtered = { has_filter: 1, filter_definition: '([code]>(0))', fill_factor: 80 };
    expect(
      await planned({
        'sys.indexes': [
          { ...KEY, ...cold },
          { ...PRIMARY, ...filtered, index_id: 2, name: 'by_code', type: 2 },
        ],
        'sys.check_constraints': [{ name: 'small', definition: '([code]<(999))' }],
      }),
    ).toMatchObject({
      create: [
        'CREATE TABLE [dbo].[w] ([id] int IDENTITY NOT NULL, [code] int NULL, [batch] int NOT NULL DEFAULT ((7)), ' +
          '[twice] AS ([code]*(2)) PERSISTED) ON [co]]ld]',
      ],
      finish: [
        'ALTER TABLE [dbo].[w] ADD CONSTRAINT [w_0] PRIMARY KEY CLUSTERED ([id]) WITH (DATA_COMPRESSION = PAGE) ON [co]]ld]',
        'CREATE NONCLUSTERED INDEX [w_1] ON [dbo].[w] ([code]) WHERE ([code]>(0)) WITH (FILLFACTOR = 80) ON [PRIMARY]',
        'ALTER TABLE [dbo].[w] WITH CHECK ADD CONSTRAINT [w_2] CHECK (([code]<(999)))',
      ],
      aliases: { w_0: 'pk', w_1: 'by_code', w_2: 'small' },
    });
  });

  test('compresses a heap from the start', async () => {
    const heap = { ...PRIMARY, index_id: 0, type: 0, data_compression: 1, data_compression_desc: 'ROW' };
    expect(await planned({ 'sys.indexes': [heap] })).toMatchObject({
      create: [expect.stringMatching(/\) WITH \(DATA_COMPRESSION = ROW\)$/)],
      finish: [],
    });
  });

  test.for<[string, Record<string, Row[]>]>([
    ['it is partitioned', { 'sys.indexes': [{ ...KEY, space_type: 'PS' }] }],
    ['its index pk ignores duplicate keys', { 'sys.indexes': [{ ...KEY, ignore_dup_key: 1 }] }],
    [
      'its index pk is of the kind CLUSTERED COLUMNSTORE',
      { 'sys.indexes': [{ ...KEY, type: 5, type_desc: 'CLUSTERED COLUMNSTORE' }] },
    ],
    ['its check c calls a function', { 'sys.check_constraints': [{ name: 'c', definition: '([dbo].[f]([id])=(1))' }] }],
    ['its check c cannot be read without VIEW DEFINITION', { 'sys.check_constraints': [{ name: 'c' }] }],
    ['its column batch has a default that cannot be copied', { 'sys.default_constraints': [] }],
    [
      'its column batch has a default from a function or a sequence',
      { 'sys.default_constraints': [{ parent_column_id: 3, definition: '(NEXT VALUE FOR [batches])' }] },
    ],
    [
      'its check c is NOT FOR REPLICATION',
      { 'sys.check_constraints': [{ name: 'c', definition: '([id]>(0))', is_not_for_replication: 1 }] },
    ],
    ['it has the trigger audit', { 'sys.objects': [{ name: 'audit', type_desc: 'SQL_TRIGGER' }] }],
  ])('says "%s"', async ([obstacle, views]) => {
    expect(await planned(views)).toBe(obstacle);
  });

  test('leaves it to the table to number its rows', async () => {
    expect(await planned({}, typed.slice(1, 3))).toBe('its column id is an identity that is not loaded');
  });
});

describe('the switch', () => {
  const SHADOW: ShadowTable = { create: [], finish: [], install: ['TRUNCATE', 'SWITCH', 'DROP'] };

  /** The shadow table has the ids from -20 to 200. */
  async function switched({ last = 50, step = 1, takesReseed = true, changesGrants = false }) {
    let identity: Row = { current: last, step, last };
    let grants = 'old';
    const { session, standIn } = await connected((sql) => {
      const reseeded = /RESEED, (-?\d+)/.exec(sql)?.[1];
      if (sql === 'TRUNCATE') identity = { current: 1, step, last: null };
      if (sql === 'SWITCH' && changesGrants) grants = 'new';
      if (reseeded && takesReseed) identity = { ...identity, current: reseeded };
      if (sql.includes('sys.identity_columns')) return [identity];
      if (sql.includes('is_identity = 1')) return [{ name: 'id' }];
      if (sql.includes('MAX([id]) FROM [dbo].[w]')) return [{ lowest: -20, highest: 200 }];
      return sql.includes('FOR XML') ? [{ owner: 'dbo', grants }] : undefined;
    });
    const outcome = await new MssqlTarget(session).trySwap(TABLE, SHADOW, () => Promise.resolve(true), WORK);
    return { outcome, next: identity.current, isUndone: standIn.requests.some(({ sql }) => sql.includes('ROLLBACK')) };
  }

  test.for([
    { last: 50, step: 1, next: '201' },
    { last: 5000, step: 5, next: '5005' },
    { last: -3, step: -1, next: '-21' },
  ])('after $last by $step, goes on at $next', async ({ next, ...identity }) => {
    expect(await switched(identity)).toEqual({ outcome: 'done', next, isUndone: false });
  });

  test.for([
    { takesReseed: false, refused: 'SWITCH would set its identity back' },
    { changesGrants: true, refused: 'SWITCH would change its grants or denies' },
  ])('is rolled back if "$refused"', async ({ refused, ...server }) => {
    expect(await switched(server)).toMatchObject({ outcome: { refused }, isUndone: true });
  });
});
