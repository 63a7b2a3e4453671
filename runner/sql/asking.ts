import type { Connection } from '../connection/connection.js';
import type { Ask } from '../engines/api/catalog.js';
import type { Source } from '../engines/api/source.js';

export const askIn =
  (session: Connection): Ask =>
  (sql) =>
    session.query(sql);

/** Asks questions that the server may refuse, in such a way that the session can go on afterwards. */
export const askWithSavepoint =
  (session: Source): Ask =>
  (sql) =>
    session.withSavepoint(() => session.query(sql));
