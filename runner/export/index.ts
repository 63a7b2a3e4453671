/* Writing a table or a query to files. */

export { exportRows } from './export.js';
