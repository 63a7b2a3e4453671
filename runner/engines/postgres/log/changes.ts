import type { Image, LogEvent } from '../../api/index.js';
import { columnChange } from './baselines.js';
import type { CatalogChecker } from './catalog-checker.js';
import type { Message, Relation, Tuple } from './parser-hook.js';
import { type Lsn, toLsn } from './position.js';

/** Says which captured table gets the rows of a relation. It is valid until the log describes the relation again. */
interface RelationMapping {
  table: number;
  oid: number;
  /** Transactions that commit before this are in the copy. */
  since: Lsn;
  /** The reason why the relation no longer matches the table that was copied, if there is one. */
  mismatch: string | undefined;
  /** The position of each captured column in a tuple. It is undefined if the tuple has just those columns, in order. */
  places: number[] | undefined;
  hasGivenRows: boolean;
}

export const oidOf = ({ relationOid }: Relation): number => relationOid >>> 0;

function imageOf(tuple: Tuple, { places }: RelationMapping): Image {
  return places ? places.map((place) => tuple[place]) : tuple;
}

/** Turns messages about relations into changes of the captured tables. */
export class ChangeMaker {
  readonly #mappings = new WeakMap<Relation, RelationMapping | null>();
  /** The last change, if it was a delete. */
  #deleted: { mapping: RelationMapping; lsn: Lsn } | undefined;

  constructor(private readonly checker: CatalogChecker) {}

  /** Adds the events for a message whose transaction commits at `lsn`. Returns false if the last event is `altered`. */
  add(message: Message, lsn: Lsn, events: LogEvent[]): boolean {
    if (message.tag === 'truncate') return this.#truncate(message.relations, lsn, events);
    if (!('relation' in message)) return true;
    const mapping = this.#mappingOf(message.relation);
    if (!mapping || lsn < mapping.since) return true;
    const { table } = mapping;
    if (!mapping.hasGivenRows && !this.#admit(mapping, events)) return false;

    const deleted = this.#deleted;
    this.#deleted = message.tag === 'delete' ? { mapping, lsn } : undefined;
    if (message.tag === 'insert') {
      const after = imageOf(message.new, mapping);
      const mayBeMove = deleted?.lsn === lsn && deleted.mapping.table === table && deleted.mapping.oid !== mapping.oid;
      events.push(mayBeMove ? { kind: 'insert', table, after, mayBeMove } : { kind: 'insert', table, after });
      return true;
    }
    const old = message.old ?? message.key;
    const before = old ? imageOf(old, mapping) : undefined;
    if (message.tag === 'delete') {
      events.push({ kind: 'delete', table, before: before! });
      return true;
    }
    const after = imageOf(message.new, mapping);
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
    const { tables, baselines } = this.checker;
    const isTruncate = message.tag === 'truncate';
    const relations = isTruncate ? message.relations : 'relation' in message ? [message.relation] : [];
    return relations.map(oidOf).some((oid) => {
      const table = baselines.findIndex((baseline) => (isTruncate ? baseline.oid === oid : oid in baseline.parts));
      return table >= 0 && lsn >= Math.max(toLsn(tables[table].since), baselines[table].parts[oid].since ?? 0);
    });
  }

  #admit(mapping: RelationMapping, events: LogEvent[]): boolean {
    const { table, oid, mismatch } = mapping;
    const part = this.checker.baselines[table].parts[oid];
    if (mismatch || !part) {
      events.push({ kind: 'altered', table, why: mismatch ?? 'has had a partition detached or dropped' });
      return false;
    }
    if (!part.used) {
      part.used = true;
      events.push(this.checker.marked(table));
    }
    return (mapping.hasGivenRows = true);
  }

  /** For TRUNCATE, the log lists each partition that was emptied, and never the partitioned table. */
  #truncate(relations: Relation[], lsn: Lsn, events: LogEvent[]): boolean {
    const mappings = relations
      .flatMap((relation) => this.#mappingOf(relation) ?? [])
      .filter(({ since }) => lsn >= since);
    for (const table of new Set(mappings.map((mapping) => mapping.table))) {
      const own = mappings.filter((mapping) => mapping.table === table);
      const oids = new Set(own.map(({ oid }) => String(oid)));
      const used = Object.entries(this.checker.baselines[table].parts).filter(([, part]) => part.used);
      const emptied = used.filter(([oid]) => oids.has(oid)).length;
      const isPartial = emptied > 0 && emptied < used.length;
      const why =
        own.find(({ mismatch }) => mismatch)?.mismatch ?? (isPartial ? 'has had a partition truncated' : undefined);
      if (why) {
        events.push({ kind: 'altered', table, why });
        return false;
      }
      if (emptied > 0) events.push({ kind: 'truncate', table });
    }
    return true;
  }

  #mappingOf(relation: Relation): RelationMapping | null {
    let mapping = this.#mappings.get(relation);
    if (mapping === undefined) this.#mappings.set(relation, (mapping = this.#plan(relation)));
    return mapping;
  }

  /**
   * Returns null for a table that is not captured, and for a partition that came and went, with all its rows, between
   * two checks.
   */
  #plan(relation: Relation): RelationMapping | null {
    const { tables, baselines } = this.checker;
    const oid = oidOf(relation);
    const named = tables.findIndex(({ name }) => name.schema === relation.schema && name.name === relation.name);
    const table = named >= 0 ? named : this.checker.ownerOf(oid);
    if (table === undefined) return null;
    const places = tables[table].columns.map(({ name }) =>
      relation.columns.findIndex((column) => column.name === name),
    );
    const isInOrder = places.length === relation.columns.length && places.every((place, i) => place === i);
    return {
      table,
      oid,
      since: Math.max(toLsn(tables[table].since), baselines[table].parts[oid]?.since ?? 0),
      mismatch: this.#mismatch(relation, table, named >= 0),
      places: isInOrder ? undefined : places,
      hasGivenRows: false,
    };
  }

  #mismatch(relation: Relation, table: number, hasItsName: boolean): string | undefined {
    const captured = this.checker.tables[table];
    const baseline = this.checker.baselines[table];
    const oid = oidOf(relation);
    if (hasItsName !== (oid === baseline.oid)) return hasItsName ? 'was replaced by another table' : 'was renamed';
    const logged = relation.columns.map(({ name, typeOid, typeMod }) => ({
      name,
      type: typeOid >>> 0,
      typmod: typeMod,
    }));
    const change = columnChange(captured, baseline, [
      ...logged,
      ...baseline.columns.filter(({ generated }) => generated),
    ]);
    if (change) return change;
    // Only renames can change the order of a table's own columns. A partition may have any order.
    const numbers = logged.flatMap(({ name }) => baseline.columns.find((column) => column.name === name)?.number ?? []);
    if (oid === baseline.oid && numbers.some((number, i) => number < numbers[i - 1])) return 'has had columns renamed';
    if (!(oid in baseline.parts)) return this.checker.found.get(table)?.why;
    const hasKey = captured.key.length > 0 && captured.key.every((name) => relation.keyColumns.includes(name));
    if (!hasKey && relation.replicaIdentity !== 'full') return 'has another key or replica identity';
  }
}
