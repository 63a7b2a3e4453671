/* Copying whole schemas. */

export { migrate } from './migrate.js';
export { finish, type Migration } from './migration.js';
export { causeOfFailure, reportLeftovers } from './report.js';
export type { MigrationSpec } from './spec.js';
export { survey } from './survey.js';
export { nameIn, type Table } from './table.js';
export { targetKeys } from './target-catalog.js';
export { runTasks } from './tasks.js';
export { adoptColumns, translate } from './translate.js';
