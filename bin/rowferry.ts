#!/usr/bin/env node
// The runner knows nothing of flows, and a transfer should not pay for loading them.
if (process.argv[2] === 'flow') await import('../plugin/cli/main.js');
else await (await import('./runner.js')).runner.runCommand();
