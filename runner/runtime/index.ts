/* The lifetime of a run's connections, and retrying. */

export {
  type Connected,
  type ConnectedRowSource,
  type ConnectedSource,
  connectEnds,
  type Endpoints,
  openAnySource,
  openReadable,
  openWritable,
  reportConnection,
  speaksSql,
} from './connected.js';
export { lockFiles } from './lock-files.js';
export { retrying, type RetryPolicy } from './retry.js';
export { type Closable, inScope, Scope } from './scope.js';
export { type Held, hold, holdSpare, openTarget, TargetPool } from './session-pool.js';
