import type { Connection } from '../connection/index.js';
import type { Ask, Source } from '../engines/api/index.js';

export const askIn =
  (session: Connection): Ask =>
  (sql) =>
    session.query(sql);

/** Asks questions that the server may refuse, in such a way that the session can go on afterwards. */
export const askWithSavepoint =
  (session: Source): Ask =>
  (sql) =>
    session.withSavepoint(() => session.query(sql));
