import type { Connection } from '../connection/connection.js';
import type { Ask } from '../engines/api/catalog.js';
import type { Source } from '../engines/api/source.js';

export const askIn =
  (session: Connection): Ask =>
  (sql) =>
    session.query(sql);

/** For questions that the server may refuse, after which the session has to go on. */
export const askWithSavepoint =
  (session: Source): Ask =>
  (sql) =>
    session.withSavepoint?.(() => session.query(sql)) ?? session.query(sql);
