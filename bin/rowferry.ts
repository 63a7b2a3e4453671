#!/usr/bin/env node
// The runner knows nothing of flows, and a transfer should not pay for loading them.
await (process.argv[2] === 'flow' ? import('../plugin/cli/main.js') : import('../runner/cli/main.js'));
