import type { Log } from './log.js';

export interface Progress {
  add(rows: number): void;
  close(): Promise<void>;
}

/** A bar on stderr when that is a terminal. Without an estimate it shows rows and rate alone. */
export async function startProgress(log: Log, estimatedRows: number | undefined): Promise<Progress> {
  if (!process.stderr.isTTY) return { add() {}, close: () => Promise.resolve() };
  const { SingleBar, Presets } = (await import('cli-progress')).default;
  const counts = '{rows} rows | {rate} rows/s';
  const bar = new SingleBar(
    {
      format: estimatedRows ? `{bar} {percentage}% | ${counts} | {eta_formatted} left` : counts,
      stream: process.stderr,
      barsize: 24,
      etaBuffer: 500,
      clearOnComplete: true,
      forceRedraw: true,
      // Otherwise the bar turns off the terminal's line wrapping, and SIGKILL would leave it off.
      linewrap: true,
    },
    Presets.shades_classic,
  );
  const started = performance.now();
  const format = new Intl.NumberFormat('en');
  let done = 0;
  bar.start(estimatedRows || 1, 0, { rows: 0, rate: 0 });
  log.beforeLine = () => process.stderr.write('\r\x1b[K');
  return {
    add(rows) {
      done += rows;
      if (done > bar.getTotal()) bar.setTotal(done + 1);
      const rate = Math.round((done * 1000) / (performance.now() - started));
      bar.update(done, { rows: format.format(done), rate: format.format(rate) });
    },
    close() {
      bar.stop();
      log.beforeLine = undefined;
      return Promise.resolve();
    },
  };
}
