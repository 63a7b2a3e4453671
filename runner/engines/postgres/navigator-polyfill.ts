// Node 20 has no global `navigator`. Without one, pg loads all of `fetch` to detect its runtime, which slows every
// start. So this file has to be imported before pg.
(globalThis as { navigator?: object }).navigator ??= { userAgent: `Node.js/${process.versions.node.split('.')[0]}` };
