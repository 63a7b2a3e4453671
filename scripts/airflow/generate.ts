import { writeFileSync } from 'node:fs';
import { generatedSources } from './sources.js';

for (const { file, fresh } of generatedSources()) writeFileSync(file, fresh);
