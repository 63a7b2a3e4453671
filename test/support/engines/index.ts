import type { Engine } from './engine.js';
import { mysql, mysqlWithoutLoadData } from './mysql.js';
import { postgres } from './postgres.js';

export { mysql, mysqlWithoutLoadData, postgres };

/** An engine joins the whole conformance suite by being listed here. */
export const engines: Engine[] = [postgres, mysql];

/** The engines, and the variants of them that rowferry writes to in another way. */
export const targets: Engine[] = [...engines, mysqlWithoutLoadData];

export interface Pair {
  name: string;
  from: Engine;
  to: Engine;
}

const pairsInto = (destinations: Engine[]): Pair[] =>
  engines.flatMap((from) => destinations.map((to) => ({ name: `${from.name} to ${to.name}`, from, to })));

export const pairs = pairsInto(engines);
export const pairsWithVariants = pairsInto(targets);
