import { namesFiles } from '../../job/files.js';
import type { EngineEntry } from '../api/entry.js';

export const entry: EngineEntry = {
  name: 'files',
  title: 'Files',
  defaultPort: 0,
  spellings: ['file'],
  claim: ({ '': path = '' }) =>
    namesFiles(path) ? { scheme: 'file', location: path.replace(/^file:(\/\/(?=\/))?/i, '') } : undefined,
  load: () => import('./index.js'),
};
