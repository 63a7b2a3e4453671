import { type ByteSink, Vector } from '../../batch/index.js';
import { type Branch, parseTree, type Tree } from '../../codec/index.js';
import { quoted } from '../../errors.js';
import { type ColumnStep, conversion, inTurn, type Judge, mapping, nestsDeeperThan } from '../../types/index.js';
import { writeLength } from './lengths.js';
import { checkScalar, scalarWriter } from './scalar-writers.js';
import type { Scalar, Shape } from './shape.js';
import { type Limits, scalarType } from './types.js';

/* A document is read as Latin-1, so that each character is one of its bytes whether or not they are UTF-8. */

type Packer = (node: Tree, sink: ByteSink) => void;

/** This is far deeper than any column type nests. */
const DEEPEST = 200;

/** Its message completes "the value ...". */
class InvalidValue extends Error {}

const asBytes = (text: string): string => Buffer.from(text).toString('latin1');

function unquoted(token: string): string {
  return token.slice(1, -1).replace(/(?:\\u....)+|\\./g, (escapes) => {
    const text = JSON.parse(`"${escapes}"`) as string;
    if (/\p{Surrogate}/u.test(text)) throw new InvalidValue('holds half a surrogate pair');
    return asBytes(text);
  });
}

function parse(text: string): Tree {
  const tree = parseTree(text, unquoted);
  if (tree === undefined || nestsDeeperThan(text, DEEPEST)) throw new InvalidValue("is not JSON of the column's type");
  return tree;
}

function partsOf(node: Tree, isObject: boolean): Branch {
  if (node !== null && typeof node === 'object' && (node.keys !== undefined) === isObject) return node;
  throw new InvalidValue(`has no JSON ${isObject ? 'object' : 'array'} where the column's type has one`);
}

/** Turns JSON into RowBinary. Each item passes the checks that a column of its type would make on text. */
export function packJson(shape: Shape, limits: Limits, judge: Judge): ColumnStep {
  let row = 0;

  function scalarPacker(scalar: Scalar & Shape): Packer {
    const item = new Vector(1);
    let text = '';
    const about = (reason: string): string =>
      `holds ${quoted(Buffer.from(text, 'latin1').toString())}, which ${reason}`;
    const itemJudge: Judge = {
      loss: (kind, _, reason) => judge.loss(kind, row, about(reason)),
      refuse(_, reason) {
        throw new InvalidValue(about(reason));
      },
    };
    const convert = inTurn([
      conversion({ kind: 'text' }, scalarType(scalar, limits), itemJudge),
      ...checkScalar(scalar, itemJudge),
    ]);
    const write = scalarWriter(scalar);
    return (node, sink) => {
      if (typeof node !== 'string') throw new InvalidValue("nests deeper than the column's type");
      text = node;
      item.clear();
      item.data.ascii(text);
      item.valid[0] = 1;
      item.offsets[1] = text.length;
      const converted = convert(item, 1);
      if (converted.valid[0]) write(converted, 0, sink);
      else if (scalar.nullable) sink.bytes[sink.length - 1] = 1;
      else throw new InvalidValue(about('cannot be loaded as NULL, since its place is not Nullable'));
    };
  }

  function tuplePacker(items: Shape[], names: string[] | undefined): Packer {
    const packers = items.map(itemPacker);
    const wanted = names?.map(asBytes);
    return (node, sink) => {
      const isObject = wanted !== undefined && typeof node === 'object' && node?.keys !== undefined;
      const { keys, items: given } = partsOf(node, isObject);
      if (given.length !== items.length || (keys && !wanted!.every((name) => keys.includes(name))))
        throw new InvalidValue("has other items than the column's tuple");
      packers.forEach((pack, i) => pack(given[keys ? keys.indexOf(wanted![i]) : i], sink));
    };
  }

  function packer(part: Shape): Packer {
    if (part.form === 'scalar') return scalarPacker(part);
    if (part.form === 'tuple') return tuplePacker(part.items, part.names);
    const packKey = part.form === 'map' ? packer(part.key) : undefined;
    const packItem = itemPacker(part.form === 'map' ? part.value : part.item);
    return (node, sink) => {
      const { keys, items } = partsOf(node, part.form === 'map');
      writeLength(sink, items.length);
      items.forEach((item, i) => {
        packKey?.(keys![i], sink);
        packItem(item, sink);
      });
    };
  }

  function itemPacker(part: Shape): Packer {
    const pack = packer(part);
    return (node, sink) => {
      if (part.nullable) sink.byte(node === null ? 1 : 0);
      else if (node === null) throw new InvalidValue('holds a null in a place that is not Nullable');
      if (node !== null) pack(node, sink);
    };
  }

  const pack = packer(shape);
  return mapping(judge, (input, at, output) => {
    row = at;
    try {
      pack(parse(input.bytesAt(row).toString('latin1')), output.data);
    } catch (error) {
      if (error instanceof InvalidValue) return error.message;
      throw error;
    }
  });
}
