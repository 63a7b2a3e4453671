import type { BulkPublisher } from '../../model.js';
import { copyStaged } from './copy-staged.js';

/** Adds the rows to those that the table has. */
export function appendRoute(reason: string): BulkPublisher {
  return {
    kind: 'bulk',
    route: 'append',
    reason,
    rights: ['INSERT'],
    keepsRows: true,
    publish: (load) => copyStaged(load),
  };
}
