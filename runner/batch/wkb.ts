/* A geometry travels as EWKB: WKB whose type word may carry a flag, which announces an SRID after it. */

const HAS_SRID = 0x20000000;

export function toEwkb(wkb: Buffer, srid: number): Buffer {
  if (srid === 0) return wkb;
  const head = new DataView(new ArrayBuffer(9));
  const little = wkb[0] === 1;
  head.setUint8(0, wkb[0]);
  head.setUint32(1, typeWord(wkb) | HAS_SRID, little);
  head.setUint32(5, srid, little);
  return Buffer.concat([new Uint8Array(head.buffer), wkb.subarray(5)]);
}

function typeWord(wkb: Buffer): number {
  return wkb[0] === 1 ? wkb.readUInt32LE(1) : wkb.readUInt32BE(1);
}

function takeSrid(ewkb: Buffer): { wkb: Buffer; srid: number } {
  if (ewkb.length < 9 || !(typeWord(ewkb) & HAS_SRID)) return { wkb: ewkb, srid: 0 };
  const little = ewkb[0] === 1;
  const wkb = Buffer.concat([ewkb.subarray(0, 5), ewkb.subarray(9)]);
  wkb[little ? 4 : 1] &= ~(HAS_SRID >> 24);
  return { wkb, srid: little ? ewkb.readUInt32LE(5) : ewkb.readUInt32BE(5) };
}

/**
 * Splits EWKB into WKB and its SRID. Undefined unless it starts as a point, line, polygon or collection in two
 * dimensions.
 */
export function fromEwkb(ewkb: Buffer): { wkb: Buffer; srid: number } | undefined {
  if (ewkb.length < 9 || ewkb[0] > 1) return undefined;
  const taken = takeSrid(ewkb);
  const shape = typeWord(taken.wkb);
  return shape >= 1 && shape <= 7 ? taken : undefined;
}

const HAS_Z = 0x80000000;
const HAS_M = 0x40000000;
const DEEPEST_NESTING = 64;
const [POINT, LINE, POLYGON, CIRCULAR_STRING] = [1, 2, 3, 8];

/**
 * ISO WKB adds 1000 to a shape's type word for Z and 2000 for M, where EWKB sets flags. This rewrites the type word of
 * each shape in a copy. Bytes that are not WKB are left as they are, for the server to refuse.
 */
function restyle(wkb: Buffer, style: 'iso' | 'flags'): Buffer {
  const copy = Buffer.from(wkb);
  const view = new DataView(copy.buffer, copy.byteOffset, copy.length);
  const walk = (at: number, depth: number): number => {
    if (depth > DEEPEST_NESTING) throw new RangeError('nested too deep');
    const little = view.getUint8(at) === 1;
    const word = view.getUint32(at + 1, little);
    const code = word & ~(HAS_Z | HAS_M);
    if (view.getUint8(at) > 1 || code >= 4000) throw new RangeError('not a shape');
    const shape = code % 1000;
    const extra = Math.floor(code / 1000) | (word & HAS_Z ? 1 : 0) | (word & HAS_M ? 2 : 0);
    view.setUint32(
      at + 1,
      shape + (style === 'iso' ? extra * 1000 : (extra & 1 ? HAS_Z : 0) + (extra & 2 ? HAS_M : 0)),
      little,
    );
    const pointSize = 16 + (extra & 1) * 8 + (extra & 2) * 4;
    const skipPoints = (from: number): number => from + 4 + view.getUint32(from, little) * pointSize;
    if (shape === POINT) return at + 5 + pointSize;
    if (shape === LINE || shape === CIRCULAR_STRING) return skipPoints(at + 5);
    let end = at + 9;
    for (let parts = view.getUint32(at + 5, little); parts > 0; parts--)
      end = shape === POLYGON ? skipPoints(end) : walk(end, depth + 1);
    return end;
  };
  try {
    return walk(0, 0) === wkb.length ? copy : wkb;
  } catch (error) {
    if (error instanceof RangeError) return wkb;
    throw error;
  }
}

export function isoToEwkb(wkb: Buffer, srid: number): Buffer {
  return wkb.length < 5 ? wkb : toEwkb(restyle(wkb, 'flags'), srid);
}

export function ewkbToIso(ewkb: Buffer): { wkb: Buffer; srid: number } {
  const { wkb, srid } = takeSrid(ewkb);
  return { wkb: restyle(wkb, 'iso'), srid };
}
