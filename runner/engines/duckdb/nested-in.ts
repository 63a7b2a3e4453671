import { type ByteSink, Vector, withoutTrailingZeros } from '../../batch/index.js';
import { type Branch, parseTree, type Tree } from '../../codec/index.js';
import { quoted } from '../../errors.js';
import { conversion, inTurn, type Judge, textOf } from '../../types/index.js';
import { appendZeros, writeCount, writeScalar, writeValidity } from './layout.js';
import { isTuple, type Shape } from './shape.js';
import { neutralType } from './types.js';
import { checkScalar } from './value-checks.js';

/* Converts JSON to nested types. Each element is converted and checked as a column of its type would be. */

/** A value at any depth, with the row of the batch that it belongs to. */
interface Item {
  tree: Tree;
  row: number;
}

/**
 * Returns a text that identifies one of the values that were laid out. Equal values give equal texts, and NULL gives
 * null.
 */
type Identify = (index: number) => string | null;

const HALF_A_PAIR = /\p{Cs}/u;
const HEX = /^(?:\\x)?((?:[0-9a-f]{2})*)$/i;

function writeElements(shape: Shape, items: Item[], judge: Judge, sink: ByteSink): Identify {
  const type = neutralType(shape);
  const forItems: Judge = {
    loss: (kind, index, reason) => judge.loss(kind, items[index].row, `has an element that ${reason}`),
    refuse: (index, reason) => judge.refuse(items[index].row, `has an element that ${reason}`),
  };
  const texts = new Vector(items.length);
  const add = (tree: string | Branch): string | void => {
    if (typeof tree !== 'string') return 'is an array or an object, where the column has a plain value';
    if (HALF_A_PAIR.test(tree)) return 'holds half of a surrogate pair';
    if (type.kind !== 'binary') return texts.data.utf8(tree);
    const hex = HEX.exec(tree);
    return hex ? texts.data.append(Buffer.from(hex[1], 'hex')) : 'is not bytes in hexadecimal';
  };
  items.forEach(({ tree }, index) => {
    const objection = tree !== null && add(tree);
    if (objection) forItems.refuse(index, objection);
    texts.valid[index] = tree === null || objection ? 0 : 1;
    texts.offsets[index + 1] = texts.data.length;
  });
  const values = inTurn([conversion({ kind: 'text' }, type, forItems), ...checkScalar(shape, forItems)])(
    texts,
    items.length,
  );
  writeScalar(shape, values, 0, items.length, sink);
  return (index) => {
    if (!values.valid[index]) return null;
    if (shape.id === 'INTERVAL' || shape.id === 'TIME_TZ') return values.bytesAt(index).toString('hex');
    const text = textOf(type, values, index);
    return type.kind === 'decimal' ? withoutTrailingZeros(text) : type.kind === 'float' && text === '-0' ? '0' : text;
  };
}

function objectionTo(shape: Shape, tree: string | Branch): string | undefined {
  const { id, size, names } = shape;
  const wantsArray = id === 'LIST' || id === 'ARRAY' || isTuple(shape);
  if (typeof tree === 'string' || (tree.keys === undefined) !== wantsArray) {
    return `lacks a JSON ${wantsArray ? 'array' : 'object'} where the column has a ${id}`;
  }
  const length = id === 'UNION' ? 1 : isTuple(shape) ? names?.length : size;
  if (length !== undefined && tree.items.length !== length)
    return `has ${tree.items.length} items where the column has ${length}`;
  if (!names || !tree.keys) return undefined;
  const stray = tree.keys.find((key, i, keys) => !names.includes(key) || keys.indexOf(key) < i);
  return stray === undefined ? undefined : `has the key ${quoted(stray)}, which the column has no place for`;
}

/** Writes the offset and length of each value's items, and returns the offsets. */
function writeSpans(branches: (Branch | null)[], sink: ByteSink): number[] {
  const at = appendZeros(branches.length * 16, sink);
  const starts = [0];
  branches.forEach((branch, i) => {
    sink.view.setUint32(at + i * 16, starts[i], true);
    sink.view.setUint32(at + i * 16 + 8, branch?.items.length ?? 0, true);
    starts.push(starts[i] + (branch?.items.length ?? 0));
  });
  writeCount(starts[branches.length], sink);
  return starts;
}

function writeItems(shape: Shape, items: Item[], judge: Judge, sink: ByteSink): Identify {
  const { id, size = 0, names = [], children } = shape;
  if (!children) return writeElements(shape, items, judge, sink);
  const branches = items.map(({ tree, row }) => {
    const objection = tree !== null && objectionTo(shape, tree);
    if (objection) judge.refuse(row, objection);
    return objection ? null : (tree as Branch | null);
  });
  const valid = Uint8Array.from(branches, (branch) => (branch ? 1 : 0));
  writeValidity(valid, sink);
  const writeChild = (child: Shape, pick: (branch: Branch | null) => Tree[]): Identify =>
    writeItems(
      child,
      branches.flatMap((branch, i) => pick(branch).map((tree) => ({ tree, row: items[i].row }))),
      judge,
      sink,
    );
  const identifying =
    (parts: (index: number) => (string | null)[]): Identify =>
    (index) =>
      valid[index] ? JSON.stringify(parts(index)) : null;
  const within = (start: number, index: number, identify: Identify): (string | null)[] =>
    branches[index]?.items.map((_, i) => identify(start + i)) ?? [];

  if (id === 'ARRAY') {
    const element = writeChild(children[0], (branch) => branch?.items ?? Array<Tree>(size).fill(null));
    return identifying((index) => within(index * size, index, element));
  }
  if (id === 'LIST') {
    const starts = writeSpans(branches, sink);
    const element = writeChild(children[0], (branch) => branch?.items ?? []);
    return identifying((index) => within(starts[index], index, element));
  }
  if (id === 'MAP') {
    const starts = writeSpans(branches, sink);
    // A MAP's entries are structs that are never NULL, so they need no validity mask.
    sink.byte(0);
    const keyOf = (text: string): Tree => (children[0].children ? (parseTree(text) ?? text) : text);
    const key = writeChild(children[0], (branch) => branch?.keys!.map(keyOf) ?? []);
    const value = writeChild(children[1], (branch) => branch?.items ?? []);
    items.forEach(({ row }, index) => {
      const keys = within(starts[index], index, key);
      if (keys.includes(null) || new Set(keys).size < keys.length)
        judge.refuse(row, 'has a key that is repeated or NULL, which a MAP cannot');
    });
    return identifying((index) => [key, value].flatMap((part) => within(starts[index], index, part)));
  }
  const tagOf = (branch: Branch | null): Tree[] => [branch && String(names.indexOf(branch.keys![0]))];
  const fields = [
    ...(id === 'UNION' ? [writeChild({ id: 'UTINYINT' }, tagOf)] : []),
    ...children.map((child, i) =>
      writeChild(child, (branch) => [branch?.items[branch.keys?.indexOf(names[i]) ?? i] ?? null]),
    ),
  ];
  return identifying((index) => fields.map((field) => field(index)));
}

/** Lays out rows of JSON as a nested type, and reports to the judge each value that does not fit the type. */
export function writeNested(
  shape: Shape,
  vector: Vector,
  first: number,
  rows: number,
  judge: Judge,
  sink: ByteSink,
): void {
  const items = Array.from({ length: rows }, (_, i): Item => {
    const row = first + i;
    if (!vector.valid[row]) return { tree: null, row };
    const tree = parseTree(vector.bytesAt(row).toString());
    if (tree === undefined) judge.refuse(row, 'is not JSON');
    // JSON's null is a value, and must not be mistaken for SQL's NULL.
    return { tree: tree === null ? 'null' : (tree ?? null), row };
  });
  writeItems(shape, items, judge, sink);
}
