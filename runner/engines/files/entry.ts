import { namesFiles } from '../../job/index.js';
import type { EngineEntry } from '../api/index.js';

export const entry: EngineEntry = {
  name: 'files',
  title: 'Files',
  defaultPort: 0,
  spellings: ['file'],
  claim: ({ '': path = '' }) =>
    namesFiles(path) ? { scheme: 'file', location: path.replace(/^file:(\/\/(?=\/))?/i, '') } : undefined,
  load: () => import('./index.js'),
};
