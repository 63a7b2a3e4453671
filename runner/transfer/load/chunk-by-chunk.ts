import { commitIfTransactional } from '../../engines/api/index.js';
import type { BulkPublisher, Loader } from '../model.js';
import { aside } from '../side-sessions.js';
import { writeChunks } from './chunk-writers.js';

/** Empties the target if the load replaces its rows, and then commits each chunk straight into it. */
export function chunkByChunkLoader({ makeRoom }: BulkPublisher): Loader {
  return {
    way: 'chunk',
    reason: 'as asked; a failure will leave the chunks committed so far',
    showsPartialLoad: true,
    async run(load) {
      load.progress.isIrrevocable = true;
      if (makeRoom) await aside(load, (session) => makeRoom(session, load).then(() => commitIfTransactional(session)));
      await writeChunks(load);
    },
  };
}
