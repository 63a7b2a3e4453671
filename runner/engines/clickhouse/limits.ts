import { toDays } from '../../batch/index.js';
import type { Calendar } from '../../types/index.js';
import type { ClickhouseSession } from './session.js';
import { type Limits, years } from './types.js';

export interface Capabilities {
  /** The names of the types that the server has. */
  families: Set<string>;
  limits: Limits;
}

/** The years that Date32 and DateTime64 have spanned, widest first. */
const SPANS = [
  [1, 9999],
  [1900, 2299],
];
const NARROWEST = years(1925, 2282);

/** Finds the widest span of years whose first and last days the server returns unchanged. */
async function spanOf(session: ClickhouseSession, cast: (day: string) => string): Promise<Calendar> {
  const keeps = (day: string): string => `substring(toString(${cast(`'${day}'`)}), 1, 10) = '${day}'`;
  const tests = SPANS.map(
    ([first, last]) => `${keeps(`${String(first).padStart(4, '0')}-01-01`)} AND ${keeps(`${last}-12-31`)}`,
  );
  const [kept] = await session.query(`SELECT ${tests.join(', ')}`);
  const span = SPANS[kept.indexOf('1')] as number[] | undefined;
  return span ? years(span[0], span[1]) : NARROWEST;
}

export async function askCapabilities(session: ClickhouseSession): Promise<Capabilities> {
  const families = new Set(await session.values("SELECT name FROM system.data_type_families WHERE alias_to = ''"));
  // Until Date32 came, the server's calendar ended with 2105.
  const recent = families.has('Date32');
  const lastDay = toDays(2105, 12, 31);
  const limits = {
    timeZone: session.timeZone,
    date: { minDay: 0, maxDay: recent ? 0xffff : lastDay },
    lastDateTime: recent ? 0xffffffff : (lastDay + 1) * 86_400 - 1,
    date32: recent ? await spanOf(session, (day) => `toDate32OrZero(${day})`) : NARROWEST,
    dateTime64: recent ? await spanOf(session, (day) => `toDateTime64OrZero(${day}, 0, 'UTC')`) : years(1970, 2105),
  };
  return { families, limits };
}
