import type { Image, LogEvent } from '../../api/changes.js';
import { columnChange } from './marks.js';
import type { Message, Relation, Tuple } from './parser-hook.js';
import { type Lsn, toLsn } from './position.js';
import type { CatalogWatch } from './watch.js';

/** Says which captured table gets the rows of a relation. It is valid until the log describes the relation again. */
interface Route {
  table: number;
  oid: number;
  /** Transactions that commit before this are in the copy. */
  since: Lsn;
  /** The reason why the relation no longer matches the table that was copied, if there is one. */
  misfit: string | undefined;
  /** The position of each captured column in a tuple. It is undefined if the tuple has just those columns, in order. */
  places: number[] | undefined;
  hasGivenRows: boolean;
}

export const oidOf = ({ relationOid }: Relation): number => relationOid >>> 0;

function imageOf(tuple: Tuple, { places }: Route): Image {
  return places ? places.map((place) => tuple[place]) : tuple;
}

/** Turns messages about relations into changes of the captured tables. */
export class ChangeMaker {
  readonly #routes = new WeakMap<Relation, Route | null>();
  /** The last change, if it was a delete. */
  #deleted: { route: Route; lsn: Lsn } | undefined;

  constructor(private readonly watch: CatalogWatch) {}

  /** Adds the events for a message whose transaction commits at `lsn`. Returns false if the last event is `altered`. */
  add(message: Message, lsn: Lsn, events: LogEvent[]): boolean {
    if (message.tag === 'truncate') return this.#truncate(message.relations, lsn, events);
    if (!('relation' in message)) return true;
    const route = this.#routeOf(message.relation);
    if (!route || lsn < route.since) return true;
    const { table } = route;
    if (!route.hasGivenRows && !this.#admit(route, events)) return false;

    const deleted = this.#deleted;
    this.#deleted = message.tag === 'delete' ? { route, lsn } : undefined;
    if (message.tag === 'insert') {
      const after = imageOf(message.new, route);
      const mayBeMove = deleted?.lsn === lsn && deleted.route.table === table && deleted.route.oid !== route.oid;
      events.push(mayBeMove ? { kind: 'insert', table, after, mayBeMove } : { kind: 'insert', table, after });
      return true;
    }
    const old = message.old ?? message.key;
    const before = old ? imageOf(old, route) : undefined;
    if (message.tag === 'delete') {
      events.push({ kind: 'delete', table, before: before! });
      return true;
    }
    const after = imageOf(message.new, route);
    // The new row omits an unchanged TOASTed value, so it is taken from the old row. The server logs the old row
    // whenever a key is TOASTed.
    if (before) for (let i = 0; i < after.length; i++) if (after[i] === undefined) after[i] = before[i];
    events.push({ kind: 'update', table, before, after });
    return true;
  }

  /**
   * Tells whether a message, whose transaction commits at `lsn`, must have produced a change when it was first read.
   */
  gaveChange(message: Message, lsn: Lsn): boolean {
    const { tables, marks } = this.watch;
    const isTruncate = message.tag === 'truncate';
    const relations = isTruncate ? message.relations : 'relation' in message ? [message.relation] : [];
    return relations.map(oidOf).some((oid) => {
      const table = marks.findIndex((mark) => (isTruncate ? mark.oid === oid : oid in mark.parts));
      return table >= 0 && lsn >= Math.max(toLsn(tables[table].since), marks[table].parts[oid].since ?? 0);
    });
  }

  #admit(route: Route, events: LogEvent[]): boolean {
    const { table, oid, misfit } = route;
    const part = this.watch.marks[table].parts[oid];
    if (misfit || !part) {
      events.push({ kind: 'altered', table, why: misfit ?? 'has had a partition detached or dropped' });
      return false;
    }
    if (!part.used) {
      part.used = true;
      events.push(this.watch.marked(table));
    }
    return (route.hasGivenRows = true);
  }

  /** For TRUNCATE, the log lists each partition that was emptied, and never the partitioned table. */
  #truncate(relations: Relation[], lsn: Lsn, events: LogEvent[]): boolean {
    const routes = relations.flatMap((relation) => this.#routeOf(relation) ?? []).filter(({ since }) => lsn >= since);
    for (const table of new Set(routes.map((route) => route.table))) {
      const own = routes.filter((route) => route.table === table);
      const oids = new Set(own.map(({ oid }) => String(oid)));
      const used = Object.entries(this.watch.marks[table].parts).filter(([, part]) => part.used);
      const emptied = used.filter(([oid]) => oids.has(oid)).length;
      const isPartial = emptied > 0 && emptied < used.length;
      const why = own.find(({ misfit }) => misfit)?.misfit ?? (isPartial ? 'has had a partition truncated' : undefined);
      if (why) {
        events.push({ kind: 'altered', table, why });
        return false;
      }
      if (emptied > 0) events.push({ kind: 'truncate', table });
    }
    return true;
  }

  #routeOf(relation: Relation): Route | null {
    let route = this.#routes.get(relation);
    if (route === undefined) this.#routes.set(relation, (route = this.#plan(relation)));
    return route;
  }

  /**
   * Returns null for a table that is not captured, and for a partition that came and went, with all its rows, between
   * two checks.
   */
  #plan(relation: Relation): Route | null {
    const { tables, marks } = this.watch;
    const oid = oidOf(relation);
    const named = tables.findIndex(({ name }) => name.schema === relation.schema && name.name === relation.name);
    const table = named >= 0 ? named : this.watch.ownerOf(oid);
    if (table === undefined) return null;
    const places = tables[table].columns.map(({ name }) =>
      relation.columns.findIndex((column) => column.name === name),
    );
    const isInOrder = places.length === relation.columns.length && places.every((place, i) => place === i);
    return {
      table,
      oid,
      since: Math.max(toLsn(tables[table].since), marks[table].parts[oid]?.since ?? 0),
      misfit: this.#misfit(relation, table, named >= 0),
      places: isInOrder ? undefined : places,
      hasGivenRows: false,
    };
  }

  #misfit(relation: Relation, table: number, hasItsName: boolean): string | undefined {
    const captured = this.watch.tables[table];
    const mark = this.watch.marks[table];
    const oid = oidOf(relation);
    if (hasItsName !== (oid === mark.oid)) return hasItsName ? 'was replaced by another table' : 'was renamed';
    const logged = relation.columns.map(({ name, typeOid, typeMod }) => ({
      name,
      type: typeOid >>> 0,
      typmod: typeMod,
    }));
    const change = columnChange(captured, mark, [...logged, ...mark.columns.filter(({ generated }) => generated)]);
    if (change) return change;
    // Only renames can change the order of a table's own columns. A partition may have any order.
    const numbers = logged.flatMap(({ name }) => mark.columns.find((column) => column.name === name)?.number ?? []);
    if (oid === mark.oid && numbers.some((number, i) => number < numbers[i - 1])) return 'has had columns renamed';
    if (!(oid in mark.parts)) return this.watch.found.get(table)?.why;
    const hasKey = captured.key.length > 0 && captured.key.every((name) => relation.keyColumns.includes(name));
    if (!hasKey && relation.replicaIdentity !== 'full') return 'has another key or replica identity';
  }
}
