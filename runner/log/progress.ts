import type { MultiBar } from 'cli-progress';
import { escapeField } from './line.js';
import type { Log } from './log.js';

export interface Progress {
  add(rows: number): void;
  close(): Promise<void>;
}

/** There is one terminal, so tables that load side by side share one display. */
let display: MultiBar | undefined;
let openBars = 0;

const EVENT_EVERY_MS = 500;

function progressAsEvents(log: Log, estimatedRows: number | undefined): Progress {
  let readRows = 0;
  let told: number | undefined;
  const tell = (): void => {
    if (told !== readRows) log.progress({ readRows, estimatedRows });
    told = readRows;
  };
  tell();
  const timer = setInterval(tell, EVENT_EVERY_MS).unref();
  return {
    add: (rows) => void (readRows += rows),
    close() {
      clearInterval(timer);
      tell();
      return Promise.resolve();
    },
  };
}

/** Shows a bar on stderr if that is a terminal. Without an estimate, it shows only the rows and the rate. */
export async function startProgress(log: Log, table: string, estimatedRows: number | undefined): Promise<Progress> {
  if (!process.stderr.isTTY) return progressAsEvents(log, estimatedRows);
  const { MultiBar, Presets } = (await import('cli-progress')).default;
  // Without `linewrap` the display turns off the terminal's wrapping, and SIGKILL would leave it off.
  const options = {
    stream: process.stderr,
    barsize: 20,
    etaBuffer: 500,
    clearOnComplete: true,
    forceRedraw: true,
    linewrap: true,
  };
  const bars = (display ??= new MultiBar(options, Presets.shades_classic));
  const counts = '{rows} rows | {rate} rows/s';
  const format = `{table} ${estimatedRows ? `{bar} {percentage}% | ${counts} | {eta_formatted} left` : counts}`;
  const bar = bars.create(
    estimatedRows || 1,
    0,
    { table: escapeField(table).slice(-20), rows: 0, rate: 0 },
    { format },
  );
  openBars++;
  const { terminal } = bars as unknown as { terminal: { cursorRelativeReset(): void; clearBottom(): void } };
  log.beforeLine = () => {
    terminal.cursorRelativeReset();
    terminal.clearBottom();
  };

  const started = performance.now();
  const grouped = new Intl.NumberFormat('en');
  let done = 0;
  return {
    add(rows) {
      done += rows;
      if (done > bar.getTotal()) bar.setTotal(done + 1);
      const rate = Math.round((done * 1000) / (performance.now() - started));
      bar.update(done, { rows: grouped.format(done), rate: grouped.format(rate) });
    },
    close() {
      bars.remove(bar);
      if (--openBars === 0) {
        bars.stop();
        display = log.beforeLine = undefined;
      }
      return Promise.resolve();
    },
  };
}
