/* Pipelines, which copy tables and then follow the source's change log. */

export { replicate } from './replicate.js';
