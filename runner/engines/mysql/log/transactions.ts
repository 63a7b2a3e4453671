import { Failure, messageOf } from '../../../errors.js';
import type { Captured, Change, LogEvent } from '../../api/index.js';
import type { TextDecoder } from './charsets.js';
import { type BinlogEvent, FORMAT_DESCRIPTION, HEARTBEAT } from './dump.js';
import { parseTableMap } from './parser-hook.js';
import { isAfter, type Place, type Point, toPlace, toPosition } from './position.js';
import { COMPRESSED_QUERY, EXECUTE_LOAD_QUERY, parseQuery, type Query, QUERY } from './query-event.js';
import { ROW_EVENTS, rowsReader, type RowsReader } from './rows.js';
import { effectsOf } from './statements.js';
import { tokenize } from './tokens.js';

const EVENT = {
  xid: 16,
  tableMap: 19,
  incident: 26,
  gtid: 33,
  anonymousGtid: 34,
  xaPrepare: 38,
  partialUpdate: 39,
  compressedTransaction: 40,
  taggedGtid: 42,
  mariaDbGtid: 162,
} as const;

/**
 * These events change no rows: the stop event, a statement's context, comments, GTID lists, group replication's events,
 * checkpoints and encryption.
 */
const WITHOUT_CHANGES = new Set([3, 5, 9, 11, 13, 14, 17, 28, 29, 35, 36, 37, 41, 160, 161, 163, 164]);

const USES_TEMPORARY_TABLE = 0x04;
const IGNORABLE = 0x80;
const STANDALONE = 0x01;
const PREPARED_XA = 0x40;

/** How much of the log is held in memory for XA transactions that await their commit. */
const MOST_PREPARED_BYTES = 16 * 2 ** 20;
const MOST_MAPS = 10_000;

interface Mapped {
  body: Buffer;
  /** Absent for a table that is not followed. */
  table?: number;
  read?: RowsReader | string;
}

interface Transaction {
  start: Point;
  /** Whether it lasts until a commit, and not just for one statement. */
  isExplicit: boolean;
  changes: number;
  savepoints?: Map<string, number>;
  /** The changes of an XA transaction, which are held back until its outcome comes later in the log. */
  held?: { events: Change[]; bytes: number; id: string };
}

export interface Reading {
  tables: Captured[];
  from: Place;
  decoders: Map<string, TextDecoder>;
  /** The server's `lower_case_table_names` is on. */
  ignoresCase: boolean;
}

/** Turns a binary log's events into the committed changes of some tables. */
export class Transactions {
  /** The end of the last transaction, or of an event that is in none. */
  done: Point;
  #events: LogEvent[] = [];
  #open: Transaction | undefined;
  #told: Point | undefined;
  readonly #prepared = new Map<string, Transaction>();
  readonly #maps = new Map<number, Mapped>();
  readonly #since: Point[];
  /** The tables that have been altered, whose later events cannot be used. */
  readonly #altered = new Set<number>();

  constructor(private readonly reading: Reading) {
    this.done = reading.from.resume;
    this.#since = reading.tables.map(({ since }) => toPlace(since).done);
  }

  /** Returns the events that have gathered since the last call. */
  flush(): LogEvent[] {
    const isBetween = !this.#open || this.#open.held || this.#open.changes === 0;
    if (this.#told !== this.done && isBetween && !isAfter(this.reading.from.done, this.done)) this.#tellCommit();
    return this.#events.splice(0);
  }

  add(event: BinlogEvent): void {
    try {
      this.#add(event);
    } catch (error) {
      throw new Failure(
        'PROTOCOL_ERROR',
        `The event that ends at byte ${event.end.offset} of the source's binary log ${event.end.file} cannot be read: ` +
          `${messageOf(error)}. To go on from a new copy, run rowferry replicate drop, and start again.`,
        { side: 'source' },
        { cause: error },
      );
    }
    if (this.#open) return;
    this.done = event.end;
    // The caller does not store every idle position, so a heartbeat makes the last one be reported again.
    if (event.type === HEARTBEAT) this.#told = undefined;
  }

  #add(event: BinlogEvent): void {
    const { type, body } = event;
    if (ROW_EVENTS.has(type) || type === EVENT.partialUpdate) return this.#rows(event);
    switch (type) {
      case EVENT.tableMap:
        return this.#map(body);
      case EVENT.mariaDbGtid:
        this.#begin(!(body[12] & STANDALONE));
        if (body[12] & PREPARED_XA) this.#hold();
        return;
      case EVENT.gtid:
      case EVENT.anonymousGtid:
      case EVENT.taggedGtid:
        return this.#begin(false);
      case EVENT.xid:
        return this.#commit(event);
      case QUERY:
      case COMPRESSED_QUERY:
      case EXECUTE_LOAD_QUERY:
        return this.#query(event, parseQuery(type, body));
      case EVENT.xaPrepare:
        return this.#prepare(event);
      case FORMAT_DESCRIPTION:
        // A crash may leave part of a transaction at the end of a file.
        this.#rollBackTo(0);
        this.#open = undefined;
        return;
      case EVENT.compressedTransaction:
        this.#alterAll(event, 'may have been written by a session with binlog_transaction_compression on');
        return this.#commit(event);
      case EVENT.incident:
        this.#alterAll(event, 'may have changes that the source failed to log');
        return this.#commit(event);
    }
    if (type !== HEARTBEAT && !WITHOUT_CHANGES.has(type) && !(event.flags & IGNORABLE))
      this.#alterAll(event, `may have changes in an event of the unknown type ${type}`);
  }

  #begin(isExplicit: boolean): void {
    this.#rollBackTo(0);
    // A server numbers a table anew each time that it opens it.
    if (this.#maps.size > MOST_MAPS) this.#maps.clear();
    this.#open = { start: this.done, isExplicit, changes: 0 };
  }

  #commit({ end, seconds }: BinlogEvent): void {
    const changes = this.#open?.changes;
    this.#open = undefined;
    this.done = end;
    if (changes) this.#tellCommit(seconds * 1000);
  }

  #tellCommit(committedMs?: number): void {
    const [oldest] = this.#prepared.values();
    this.#events.push({ kind: 'commit', position: toPosition(this.done, oldest?.start), committedMs });
    this.#told = this.done;
  }

  #rollBackTo(keep: number): void {
    const open = this.#open;
    if (!open || open.changes <= keep) return;
    open.changes = keep;
    if (open.held) open.held.events.splice(keep);
    else this.#events.push({ kind: 'rollback', keep });
  }

  /** Tells whether an event is new for the table: not yielded before, not in its copy, and not after an alteration. */
  #counts(table: number, end: Point): boolean {
    const isGiven = !this.#open?.held && !isAfter(end, this.reading.from.done);
    return !isGiven && isAfter(end, this.#since[table]) && !this.#altered.has(table);
  }

  #change(change: Change): void {
    this.#open ??= { start: this.done, isExplicit: false, changes: 0 };
    this.#open.changes++;
    (this.#open.held?.events ?? this.#events).push(change);
  }

  /**
   * An alteration is reported at once, even from a prepared transaction, because a new copy waits for that
   * transaction's outcome.
   */
  #alter(table: number, { end }: BinlogEvent, why: string): void {
    if (!this.#counts(table, end)) return;
    this.#altered.add(table);
    this.#events.push({ kind: 'altered', table, why });
  }

  #alterAll(event: BinlogEvent, why: string): void {
    for (const table of this.reading.tables.keys()) this.#alter(table, event, why);
  }

  #find(schema: string, name: string | undefined): number[] {
    const { tables, ignoresCase } = this.reading;
    const same = (a: string, b: string): boolean => a === b || (ignoresCase && a.toLowerCase() === b.toLowerCase());
    return [...tables.keys()].filter(
      (i) => same(tables[i].name.schema, schema) && (name === undefined || same(tables[i].name.name, name)),
    );
  }

  /** Each statement describes its tables again, nearly always in the same bytes. */
  #map(bytes: Buffer): void {
    const id = bytes.readUIntLE(0, 6);
    if (this.#maps.get(id)?.body.equals(bytes)) return;
    const body = Buffer.from(bytes);
    const { schema, name, columns } = parseTableMap(body, (...names) => this.#find(...names).length > 0);
    const table = this.#find(schema, name).at(0);
    const { tables, decoders } = this.reading;
    const read = table === undefined ? undefined : rowsReader(table, tables[table], id, columns, decoders);
    this.#maps.set(id, { body, table, read });
  }

  #rows(event: BinlogEvent): void {
    const { type, body, end } = event;
    const { table, read } = this.#maps.get(body.readUIntLE(0, 6)) ?? {};
    if (table === undefined || !this.#counts(table, end)) return;
    if (type === EVENT.partialUpdate)
      return this.#alter(table, event, 'was written by a session whose binlog_row_value_options is PARTIAL_JSON');
    const held = this.#open?.held;
    if (held) {
      held.bytes += body.length;
      const bytes = [...this.#prepared.values()].reduce((sum, other) => sum + other.held!.bytes, held.bytes);
      if (bytes > MOST_PREPARED_BYTES) return this.#alter(table, event, 'was written by a very large XA transaction');
    }
    const changes = typeof read === 'function' ? read(type, body) : read!;
    if (typeof changes === 'string') this.#alter(table, event, changes);
    else for (const change of changes) this.#change(change);
  }

  #query(event: BinlogEvent, query: Query): void {
    const [text] = query.readings;
    if (text === 'BEGIN') return this.#begin(true);
    if (text === 'ROLLBACK') this.#rollBackTo(0);
    if (text === 'COMMIT' || text === 'ROLLBACK') return this.#commit(event);
    const [, step, id] = /^XA (START|END|COMMIT|ROLLBACK) (X'\w*',X'\w*',-?\d+)/.exec(text) ?? [];
    if (step) return this.#xa(event, step, id);
    const [savepoint, isRollback] = /^(?:SAVEPOINT|(ROLLBACK) TO) /.exec(text) ?? [];
    if (savepoint) return this.#savepoint(tokenize(text, query).at(-1)!.name!, Boolean(isRollback));
    this.#statement(event, query);
    if (!this.#open?.isExplicit) this.#commit(event);
  }

  #savepoint(spelled: string, isRollback: boolean): void {
    if (!this.#open) return;
    // The server compares savepoint names without case or accents.
    const name = spelled.normalize('NFD').replace(/\p{M}/gu, '').toLowerCase();
    const savepoints = (this.#open.savepoints ??= new Map<string, number>());
    // A savepoint that precedes the transaction's first change may not be in the log.
    if (isRollback) this.#rollBackTo(savepoints.get(name) ?? 0);
    else savepoints.set(name, this.#open.changes);
  }

  #statement(event: BinlogEvent, query: Query): void {
    const isDoubtful = query.failed || (event.flags & USES_TEMPORARY_TABLE) !== 0;
    const effects = query.readings.flatMap((text) => effectsOf(tokenize(text, query), query.database));
    for (const { schema, name, why } of effects) {
      for (const table of this.#find(schema, name)) {
        if (why || isDoubtful) this.#alter(table, event, why ?? 'may have been truncated');
        else if (this.#counts(table, event.end)) this.#change({ kind: 'truncate', table });
      }
    }
  }

  #hold(): void {
    this.#open!.held = { events: [], bytes: 0, id: '' };
  }

  #xa(event: BinlogEvent, step: string, id: string): void {
    if (step === 'START') {
      this.#begin(true);
      this.#hold();
    } else if (step === 'END') {
      if (this.#open?.held) this.#open.held.id = id;
    } else {
      const decided = this.#prepared.get(id);
      this.#prepared.delete(id);
      this.#release(event, step === 'COMMIT' ? decided : undefined);
    }
  }

  #prepare(event: BinlogEvent): void {
    const open = this.#open;
    const isOnePhase = event.body[0] !== 0;
    if (isOnePhase) return this.#release(event, open);
    if (open?.held && open.changes > 0) this.#prepared.set(open.held.id, open);
    this.#open = undefined;
  }

  #release(event: BinlogEvent, committed: Transaction | undefined): void {
    this.#open = undefined;
    for (const change of committed?.held?.events ?? []) if (this.#counts(change.table, event.end)) this.#change(change);
    this.#commit(event);
  }
}
