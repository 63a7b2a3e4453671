/* Times as the log packs them: https://dev.mysql.com/doc/dev/mysql-server/latest/my__time_8h.html */

const pad = (value: number, width = 2): string => String(value).padStart(width, '0');

/** Prints hours, minutes and seconds. The minutes and the seconds have six bits each. */
function clockText(clock: number, micros: number): string {
  return `${pad(clock >> 12)}:${pad((clock >> 6) & 63)}:${pad(clock & 63)}.${pad(micros, 6)}`;
}

/** A fraction of a second takes a byte for every two digits. */
const toMicros = (fraction: number, size: number): number => fraction * 100 ** (3 - size);

/**
 * A TIME is one signed number, offset by half of its range. It has three bytes for the clock, and then the fraction.
 */
export function timeText(bytes: Buffer): string {
  const signed = bytes.readUIntBE(0, bytes.length) - 2 ** (bytes.length * 8 - 1);
  const size = bytes.length - 3;
  const [whole, unit] = [Math.abs(signed), 256 ** size];
  return (signed < 0 ? '-' : '') + clockText(Math.floor(whole / unit), toMicros(whole % unit, size));
}

/** A TIMESTAMP is the unsigned seconds since 1970, followed by the fraction. */
export function timestampText(bytes: Buffer): string {
  const seconds = bytes.readUInt32BE(0);
  const size = bytes.length - 4;
  const micros = size === 0 ? 0 : toMicros(bytes.readUIntBE(4, size), size);
  if (seconds + micros === 0) return '0000-00-00 00:00:00';
  const iso = new Date(seconds * 1000).toISOString();
  return `${iso.slice(0, 10)} ${iso.slice(11, 19)}.${pad(micros, 6)}`;
}

/** Inside JSON, a date or time of any type is a signed 64-bit number whose low 24 bits are microseconds. */
export function packedText(packed: bigint, kind: 'date' | 'time' | 'datetime'): string {
  const size = packed < 0n ? -packed : packed;
  const [whole, micros] = [Number(size >> 24n), Number(size & 0xffffffn)];
  if (kind === 'time') return (packed < 0n ? '-' : '') + clockText(whole, micros);
  const days = Math.floor(whole / 2 ** 17);
  const date = `${pad(Math.floor((days >> 5) / 13), 4)}-${pad((days >> 5) % 13)}-${pad(days & 31)}`;
  return kind === 'date' ? date : `${date} ${clockText(whole % 2 ** 17, micros)}`;
}
