/** An ISO 8601 duration. Each part has its own sign. */
export interface Duration {
  months: bigint;
  days: bigint;
  seconds: bigint;
  /** The fraction of a second. */
  nanos: bigint;
  /** The fraction had digits past the nanosecond that were not all zeros. */
  cut: boolean;
}

const COUNT = String.raw`([+-]?\d{1,20})`;
const DURATION = new RegExp(
  `^(-)?P(?=.)(?:${COUNT}Y)?(?:${COUNT}M)?(?:${COUNT}W)?(?:${COUNT}D)?` +
    String.raw`(?:T(?=.)(?:${COUNT}H)?(?:${COUNT}M)?(?:${COUNT}(?:\.(\d+))?S)?)?$`,
);

export function parseDuration(text: string): Duration | undefined {
  const parts = DURATION.exec(text);
  if (!parts) return undefined;
  const sign = parts[1] ? -1n : 1n;
  const [years, months, weeks, days, hours, minutes, seconds] = parts.slice(2, 9).map((n) => sign * BigInt(n ?? 0));
  const decimals = (parts[9] ?? '').padEnd(9, '0');
  return {
    months: years * 12n + months,
    days: weeks * 7n + days,
    seconds: (hours * 60n + minutes) * 60n + seconds,
    nanos: BigInt(decimals.slice(0, 9)) * (parts[8]?.startsWith('-') ? -sign : sign),
    cut: /[1-9]/.test(decimals.slice(9)),
  };
}
