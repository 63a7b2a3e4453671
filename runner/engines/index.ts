/* The registry of engines. No other folder names an engine. */

export { loadEngine, loadRoles, titleOf } from './registry.js';
export { resolveEndpoint, resolveRowSink, storeScheme } from './resolve-endpoint.js';
