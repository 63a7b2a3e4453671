/* A typed description of each job kind. The flows' JSON Schema, the Kestra plugin and the Airflow provider are made from it. */

export type { Example } from './examples.js';
export { CATALOG, type JobDescription } from './jobs.js';
export type { Output, OutputType } from './outputs.js';
export { patternOf } from './patterns.js';
export { inFlowTerms, type Property } from './properties.js';
