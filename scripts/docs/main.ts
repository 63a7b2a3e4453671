import { writeFileSync } from 'node:fs';
import { generatedPages } from './pages.js';

for (const { file, fresh } of generatedPages()) writeFileSync(file, fresh);
