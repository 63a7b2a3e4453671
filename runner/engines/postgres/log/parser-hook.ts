import { constants } from 'node:buffer';
import { BinaryReader } from 'pg-logical-replication/dist/output-plugins/pgoutput/binary-reader.js';
import { PgoutputParser } from 'pg-logical-replication/dist/output-plugins/pgoutput/pgoutput-parser.js';
import type { MessageRelation } from 'pg-logical-replication/dist/output-plugins/pgoutput/pgoutput.types.js';
import { Failure } from '../../../errors.js';
import { escapedText } from '../sql-ascii.js';

/*
 * pg-logical-replication converts values, and has no setting to turn that off. So some of its private parts are
 * replaced.
 */

export type Relation = MessageRelation;

/** The server's text for each of a relation's columns. A large value that an update left alone is undefined. */
export type Tuple = (string | null | undefined)[];

export type Message =
  | Relation
  | { tag: 'insert'; relation: Relation; new: Tuple }
  | { tag: 'update'; relation: Relation; key: Tuple | null; old: Tuple | null; new: Tuple }
  | { tag: 'delete'; relation: Relation; key: Tuple | null; old: Tuple | null }
  | { tag: 'truncate'; relations: Relation[] }
  | { tag: 'type' | 'origin' };

type Reader = Pick<BinaryReader, 'readUint8' | 'readInt16' | 'readInt32'> & { _b: Buffer; _p: number };

const TEXT = 0x74;
const NULL = 0x6e;

// The library's TextDecoder would drop a byte order mark from the start of a name.
BinaryReader.prototype.decodeText = (bytes) => (bytes as Buffer).toString();

function tooLong(): Failure {
  const advice = 'Run rowferry replicate drop, and start the pipeline again without its table.';
  return new Failure(
    'LIMIT_EXCEEDED',
    `The log holds a value whose text is over 512 MB, which cannot be read. ${advice}`,
    { side: 'source' },
  );
}

function readTuple(reader: Reader): Tuple {
  const tuple: Tuple = [];
  for (let left = reader.readInt16(); left > 0; left--) {
    const kind = reader.readUint8();
    if (kind === TEXT) {
      const length = reader.readInt32();
      if (length > constants.MAX_STRING_LENGTH) throw tooLong();
      const text = reader._b.toString('utf8', reader._p, (reader._p += length));
      tuple.push(text.includes('\ufffd') ? escapedText(reader._b.subarray(reader._p - length, reader._p)) : text);
    } else {
      tuple.push(kind === NULL ? null : undefined);
    }
  }
  return tuple;
}

/** A key column cannot be NULL, so a NULL in a key tuple stands for a column that is not part of the key. */
function readKeyTuple(reader: Reader): Tuple {
  return readTuple(reader).map((cell) => cell ?? undefined);
}

export function createParser(): { parse(message: Buffer): Message } {
  return Object.assign(new PgoutputParser() as object, { readTuple, readKeyTuple }) as never;
}
