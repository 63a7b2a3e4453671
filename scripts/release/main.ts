/* Checks that everything which a release publishes has the version of the tag that is given as the argument. */

import { fileURLToPath } from 'node:url';
import { versionProblems } from './versions.js';

const problems = versionProblems(fileURLToPath(new URL('../..', import.meta.url)), process.argv[2] ?? 'missing');
for (const problem of problems) console.error(problem);
if (problems.length > 0) process.exitCode = 1;
