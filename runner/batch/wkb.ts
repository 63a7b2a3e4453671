/* A geometry travels as EWKB: WKB whose type word may carry a flag, which announces an SRID after it. */

const HAS_SRID = 0x20000000;

export function toEwkb(wkb: Buffer, srid: number): Buffer {
  if (srid === 0) return wkb;
  const head = new DataView(new ArrayBuffer(9));
  const little = wkb[0] === 1;
  head.setUint8(0, wkb[0]);
  head.setUint32(1, (little ? wkb.readUInt32LE(1) : wkb.readUInt32BE(1)) | HAS_SRID, little);
  head.setUint32(5, srid, little);
  return Buffer.concat([new Uint8Array(head.buffer), wkb.subarray(5)]);
}

/** Undefined unless the bytes open as a point, line, polygon or collection in two dimensions. */
export function fromEwkb(ewkb: Buffer): { wkb: Buffer; srid: number } | undefined {
  if (ewkb.length < 9 || ewkb[0] > 1) return undefined;
  const view = new DataView(ewkb.buffer, ewkb.byteOffset, 9);
  const little = ewkb[0] === 1;
  const flagged = view.getUint32(1, little);
  const shape = (flagged & ~HAS_SRID) >>> 0;
  if (shape < 1 || shape > 7) return undefined;
  if (flagged === shape) return { wkb: ewkb, srid: 0 };
  const wkb = Buffer.concat([ewkb.subarray(0, 5), ewkb.subarray(9)]);
  if (little) wkb.writeUInt32LE(shape, 1);
  else wkb.writeUInt32BE(shape, 1);
  return { wkb, srid: view.getUint32(5, little) };
}
