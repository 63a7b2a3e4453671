/* The file formats that an export writes. */

export type { FileFormat } from './format.js';
export { loadFormat } from './registry.js';
