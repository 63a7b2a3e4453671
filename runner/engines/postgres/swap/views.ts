import { type Part, statements } from './statements.js';

/*
 * A view is bound to its table, and not to the table's name, so a swap defines it again. CREATE OR REPLACE keeps its
 * owner, grants, triggers and dependants.
 */

/**
 * The rules behind the plain views that a swap defines again: those of the account, and of the owner of the table `c`.
 */
export const RULES_OF_OWN_VIEWS = `SELECT r.oid FROM pg_rewrite r JOIN pg_class v ON v.oid = ev_class
  WHERE ev_type = '1' AND v.relkind = 'v' AND v.relpersistence = 'p'
    AND (pg_get_userbyid(v.relowner) = current_user OR v.relowner = c.relowner)
    AND has_schema_privilege(v.relnamespace, 'USAGE') AND has_schema_privilege(v.relnamespace, 'CREATE')`;

/** A query for the views that read the table `c`. */
export const VIEWS = `SELECT ev_class FROM pg_depend JOIN pg_rewrite r ON classid = 'pg_rewrite'::regclass AND r.oid = objid
  WHERE refclassid = 'pg_class'::regclass AND refobjid = c.oid`;

const OF_EACH = `FROM pg_class v JOIN pg_namespace n ON n.oid = v.relnamespace WHERE v.oid IN (${VIEWS})`;

/** A reader locks a view before those that it is built on, so later views come first. */
const LATER_FIRST = '-v.oid::bigint';

export const views: Part = () => [
  // This locks the view alone. LOCK TABLE would also lock every table that it reads.
  statements('lock', `format('ALTER VIEW IF EXISTS %I.%I SET SCHEMA %1$I', nspname, v.relname)`, OF_EACH, LATER_FIRST),
  statements(
    'adopt',
    `format('CREATE OR REPLACE VIEW %I.%I%s AS %s', nspname, v.relname,
      ' WITH (' || array_to_string(v.reloptions, ', ') || ')', pg_get_viewdef(v.oid))`,
    OF_EACH,
    LATER_FIRST,
  ),
];
