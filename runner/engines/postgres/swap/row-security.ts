import { type Part, roleName, statements } from './statements.js';

const POLICIES = 'FROM pg_policy p WHERE polrelid = c.oid';

const createPolicy = (
  table: string,
): string => `format('CREATE POLICY %I ON %s AS %s FOR %s TO %s%s%s', polname, ${table},
  CASE WHEN polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END,
  CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
  (SELECT string_agg(${roleName('role')}, ', ' ORDER BY place) FROM unnest(polroles) WITH ORDINALITY AS r(role, place)),
  ' USING (' || pg_get_expr(polqual, polrelid) || ')', ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')')`;

/** A policy may read its own table, so it is made again only once the shadow table has that name. */
export const rowSecurity: Part = ({ table, shadow }) => [
  // Some roles can read every table without a grant. Row security without a policy shows them none of the loaded rows.
  statements('prepare', `format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', ${shadow})`, 'WHERE c.relrowsecurity'),
  statements('restore', `format('ALTER TABLE %s FORCE ROW LEVEL SECURITY', ${table})`, 'WHERE c.relforcerowsecurity'),
  statements('restore', createPolicy(table), POLICIES, 'p.oid'),
  statements(
    'restore',
    `format('COMMENT ON POLICY %I ON %s IS ', polname, ${table}) || quote_literal(obj_description(p.oid, 'pg_policy'))`,
    POLICIES,
    'p.oid',
  ),
];
