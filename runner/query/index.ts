/* Running users' own SQL. */

export { runQuery } from './query.js';
