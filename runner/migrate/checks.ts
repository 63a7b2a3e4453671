import { type Check, none } from '../engines/api/index.js';
import { printCondition } from '../sql/index.js';
import type { Addition } from './additions.js';
import { destinationOf, translateCondition } from './expressions.js';
import type { Migration } from './migration.js';
import { designOf, type Table } from './table.js';
import type { TargetCatalog } from './target-catalog.js';
/** An ENUM column that has become plain text in the target keeps its list of labels as a check. */
function labelChecks(migration: Migration, table: Table): Check[] {
  return table.source.selection.columns.flatMap(({ name, type, labelsInDoubt }) => {
    const labels = type.kind === 'text' && !type.set && !labelsInDoubt ? type.labels : undefined;
    const to = table.columns.get(name);
    const isPlainText = to?.type.kind === 'text' && !to.type.labels && to.definition !== 'chosen';
    if (!labels || !isPlainText) return [];
    const list = labels.map((text) => ({ kind: 'text', text }) as const);
    const sql = printCondition({ kind: 'in', of: { kind: 'column', name }, list }, destinationOf(migration, table));
    return sql ? { name: `${table.facts.name.name}_${name}_check`, sql } : [];
  });
}

/** Plans the checks that the table still lacks. A check counts as present if the table has one of its name. */
export function checkAdditions(migration: Migration, catalog: TargetCatalog, table: Table): Addition[] {
  const existing = catalog.of(table).checks.map(({ name }) => name.toLowerCase());
  const additionFor = (original: Check, sql: string | undefined): Addition[] => {
    const what = `check ${original.name}`;
    const name = catalog.names.choose(table.name, 'constraint', original.name);
    if (existing.includes(name.toLowerCase())) return [];
    if (!sql) return [{ what, ddl: none(`it does not translate: ${original.sql}`) }];
    return [{ what, ddl: migration.target.ddl.addCheck(designOf(table), { name, sql }), mayBeRefused: true }];
  };
  return [
    ...table.facts.checks.flatMap((check) => additionFor(check, translateCondition(migration, table, check.sql))),
    ...labelChecks(migration, table).flatMap((check) => additionFor(check, check.sql)),
  ];
}
