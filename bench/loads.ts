import { type Shape, blobs, orders, skewed, texts, wide } from './shapes.js';

/** A table to move, and what awaits it. Every source has its primary key. */
export interface Load {
  /** As `--loads` takes it. */
  id: string;
  title: string;
  shape: Shape;
  /** Its part of `--rows`. */
  share: number;
  /** The one route that it takes. */
  only?: string;
  /** The target has the primary key. */
  keyed?: boolean;
  /** Statements that add to the target. */
  extras?: string[];
  /** The target is full, and its rows are to be replaced. */
  replaces?: boolean;
}

const INDEXES = ['CREATE INDEX by_customer ON orders (o_custkey)', 'CREATE INDEX by_date ON orders (o_orderdate)'];
const VIEW = "CREATE VIEW open_orders AS SELECT o_orderkey, o_totalprice FROM orders WHERE o_orderstatus = 'O'";
const RELOAD = { shape: orders, share: 1 / 3, keyed: true, replaces: true };

export const loads: Load[] = [
  { id: 'orders', title: 'Orders', shape: orders, share: 1 },
  { id: 'wide', title: '100 columns', shape: wide, share: 1 / 25 },
  { id: 'text', title: 'Long non-ASCII text', shape: texts, share: 1 / 25 },
  { id: 'blobs', title: 'Megabyte blobs', shape: blobs, share: 1 / 15_000 },
  { id: 'indexed', title: 'Into a key and two indexes', shape: orders, share: 1 / 3, keyed: true, extras: INDEXES },
  { id: 'reload', title: 'A reload', ...RELOAD },
  { id: 'view', title: 'A reload under a view', ...RELOAD, extras: [VIEW] },
  // With one reader, no contender looks at the key. The capped races split on it.
  { id: 'skewed', title: 'A skewed key', shape: skewed, share: 1 / 3, only: 'my-pg' },
];
