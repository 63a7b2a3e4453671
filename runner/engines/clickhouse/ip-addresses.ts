import { isIPv4, isIPv6 } from 'node:net';
import type { ByteSink } from '../../batch/index.js';
import { type ColumnStep, type Judge, mapping } from '../../types/index.js';

/* An IPv4 is a number, so its low byte comes first. An IPv6 is in network order. */

function printDotted(address: number, sink: ByteSink): void {
  for (let shift = 24; shift >= 0; shift -= 8) {
    sink.digits((address >>> shift) & 0xff);
    if (shift > 0) sink.ascii('.');
  }
}

export function printIPv4(view: DataView, at: number, sink: ByteSink): void {
  printDotted(view.getUint32(at, true), sink);
}

/** In the form of RFC 5952. */
export function printIPv6(view: DataView, at: number, sink: ByteSink): void {
  let gapStart = -1;
  let gapLength = 1;
  for (let group = 0, zeros = 0; group < 8; group++) {
    zeros = view.getUint16(at + group * 2) === 0 ? zeros + 1 : 0;
    if (zeros > gapLength) [gapStart, gapLength] = [group + 1 - zeros, zeros];
  }
  if (gapStart === 0 && gapLength === 5 && view.getUint16(at + 10) === 0xffff) {
    sink.ascii('::ffff:');
    return printDotted(view.getUint32(at + 12), sink);
  }
  for (let group = 0; group < 8; group++) {
    if (group === gapStart) {
      sink.ascii('::');
      group += gapLength - 1;
      continue;
    }
    if (group > 0 && group !== gapStart + gapLength) sink.ascii(':');
    sink.ascii(view.getUint16(at + group * 2).toString(16));
  }
}

const dottedBytes = (text: string): Buffer => Buffer.from(text.split('.').map(Number));

function ipv6Bytes(text: string): Buffer {
  const plain = text.replace(/[^:]*\..*/, (dotted) => dottedBytes(dotted).toString('hex').replace(/..../, '$&:'));
  const [head, tail = ''] = plain
    .split('::')
    .map((part) => part.replace(/(\w+):?/g, (_, group: string) => group.padStart(4, '0')));
  return Buffer.from(head + tail.padStart(32 - head.length, '0'), 'hex');
}

/** Turns text into the address's bytes. A prefix length that covers the whole address adds nothing, and is dropped. */
export function packAddresses(name: 'IPv4' | 'IPv6', judge: Judge): ColumnStep {
  return mapping(judge, (input, row, output) => {
    const text = input.bytesAt(row).toString('latin1');
    const [four, six] = [text.replace(/\/32$/, ''), text.replace(/\/128$/, '')];
    if (name === 'IPv4')
      return isIPv4(four) ? output.data.append(dottedBytes(four).reverse()) : 'is not an IPv4 address';
    if (isIPv6(six) && !six.includes('%')) return output.data.append(ipv6Bytes(six));
    if (!isIPv4(four)) return 'is not an IPv6 address';
    judge.loss('coerce', row, 'is an IPv4 address, which the column would map into IPv6');
    output.data.append(ipv6Bytes(`::ffff:${four}`));
  });
}
