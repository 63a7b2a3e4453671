import { COLUMNS, INDEXES, optionList, type Part, roleName, statements } from './statements.js';

/* What `CREATE TABLE ... LIKE` and an index's definition leave out. A statement whose text is NULL is not needed. */

const TOAST_OPTIONS = '(SELECT reloptions FROM pg_class WHERE oid = c.reltoastrelid)';

/** The default target is -1, and NULL from release 17 on. */
const setTarget = (target: string): string => `' SET STATISTICS ' || nullif(${target}, -1)`;

export const storageSettings: Part = ({ table, shadow }) => {
  const alter = `'ALTER TABLE ' || ${shadow}`;
  const index = `format('%s.%I', i.relnamespace::regnamespace, i.relname)`;
  const identity = `CASE c.relreplident WHEN 'f' THEN 'FULL' WHEN 'n' THEN 'NOTHING'
    WHEN 'i' THEN (SELECT format('USING INDEX %I', i.relname) FROM ${INDEXES} WHERE indisreplident) END`;
  return [
    statements('prepare', `${alter} || ' SET UNLOGGED'`, "WHERE c.relpersistence = 'u'"),
    statements('prepare', `${alter} || ' SET (' || ${optionList('c.reloptions')} || ')'`),
    statements('prepare', `${alter} || ' SET (' || ${optionList(TOAST_OPTIONS, 'toast.')} || ')'`),
    statements('restore', `'ALTER TABLE ' || ${table} || ' REPLICA IDENTITY ' || ${identity}`),
    statements(
      'restore',
      `format('ALTER TABLE %s CLUSTER ON %I', ${table}, i.relname)`,
      `FROM ${INDEXES} WHERE indisclustered`,
    ),
    statements(
      'restore',
      `'COMMENT ON INDEX ' || ${index} || ' IS ' || quote_literal(obj_description(i.oid, 'pg_class'))`,
      `FROM ${INDEXES}`,
      'i.oid',
    ),
    statements(
      'restore',
      `format('COMMENT ON CONSTRAINT %I ON %s IS ', conname, ${table}) || quote_literal(obj_description(k.oid, 'pg_constraint'))`,
      'FROM pg_constraint k WHERE conrelid = c.oid',
      'k.oid',
    ),
  ];
};

const EXTENDED = 'FROM pg_statistic_ext e WHERE stxrelid = c.oid';

/** The settings by which statistics are gathered. The statistics themselves are gathered again after the swap. */
export const statisticsSettings: Part = ({ table }) => {
  const column = `format('ALTER TABLE %s ALTER %I', ${table}, attname)`;
  const extended = `format('STATISTICS %s.%I', stxnamespace::regnamespace, stxname)`;
  return [
    statements('restore', `${column} || ${setTarget('attstattarget')}`, `FROM ${COLUMNS}`, 'attnum'),
    statements('restore', `${column} || ' SET (' || ${optionList('attoptions')} || ')'`, `FROM ${COLUMNS}`, 'attnum'),
    statements(
      'restore',
      `format('ALTER INDEX %s.%I ALTER %s', i.relnamespace::regnamespace, i.relname, attnum) || ${setTarget('attstattarget')}`,
      `FROM ${INDEXES} JOIN pg_attribute ON attrelid = i.oid`,
      'i.oid::bigint << 16 | attnum',
    ),
    statements('restore', 'pg_get_statisticsobjdef(e.oid)', EXTENDED, 'e.oid'),
    // Release 12 has no such column.
    statements(
      'restore',
      `'ALTER ' || ${extended} || ${setTarget("(to_jsonb(e) ->> 'stxstattarget')::int")}`,
      EXTENDED,
      'e.oid',
    ),
    statements(
      'restore',
      `'COMMENT ON ' || ${extended} || ' IS ' || quote_literal(obj_description(e.oid, 'pg_statistic_ext'))`,
      EXTENDED,
      'e.oid',
    ),
    statements(
      'restore',
      `'ALTER ' || ${extended} || ' OWNER TO ' || ${roleName('stxowner')}`,
      `${EXTENDED} AND pg_get_userbyid(stxowner) <> current_user`,
      'e.oid',
    ),
  ];
};
