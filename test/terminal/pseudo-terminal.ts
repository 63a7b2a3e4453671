import { spawn } from 'node:child_process';
import { once } from 'node:events';
import xterm from '@xterm/headless';
import { expect, onTestFinished } from 'vitest';
import { MAIN } from '../support/index.js';

export interface TerminalOptions {
  columns?: number;
  rows?: number;
  env?: Record<string, string>;
}

/** These decide on colours, whatever the terminal is. */
const NOT_INHERITED = /^(ROWFERRY_|CI$|NO_COLOR$|FORCE_COLOR$|NODE_DISABLE_COLORS$|COLORTERM$)/;

const forShell = (word: string) => `'${word.replaceAll("'", `'\\''`)}'`;

/** Runs rowferry on a pseudo-terminal, which util-linux's `script` opens, and draws its output with xterm's emulator. */
export class PseudoTerminal {
  /** All that was written, with its escape sequences. */
  raw = '';
  readonly #child;
  readonly #emulator;
  readonly #closed;

  constructor(args: string[], { columns = 100, rows = 30, env }: TerminalOptions = {}) {
    this.#emulator = new xterm.Terminal({
      cols: columns || 80,
      rows: rows || 24,
      scrollback: 5000,
      allowProposedApi: true,
    });
    const command = `stty cols ${columns} rows ${rows}; exec ${[process.execPath, MAIN, ...args].map(forShell).join(' ')}`;
    const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !NOT_INHERITED.test(name)));
    this.#child = spawn('script', ['--quiet', '--flush', '--return', '--command', command, '/dev/null'], {
      env: { ...inherited, SHELL: '/bin/sh', TERM: 'xterm-256color', ...env },
    });
    this.#child.stdout.setEncoding('utf8').on('data', (text: string) => {
      this.raw += text;
      this.#emulator.write(text);
    });
    this.#closed = once(this.#child, 'close');
    onTestFinished(() => this.hangUp());
  }

  /** The screen and all that has scrolled off it. A line that the terminal wrapped counts as one. */
  async lines(): Promise<string[]> {
    await new Promise<void>((resolve) => this.#emulator.write('', resolve));
    const { active } = this.#emulator.buffer;
    const rows = Array.from({ length: active.length }, (_, i) => active.getLine(i)!);
    const text = rows.map((row) => (row.isWrapped ? '' : '\n') + row.translateToString()).join('');
    return text.trim().split(/ *\n/);
  }

  /** Waits until the screen shows this, and gives its lines. */
  async showing(pattern: RegExp): Promise<string[]> {
    let lines: string[] = [];
    await expect.poll(async () => (lines = await this.lines()).join('\n'), { timeout: 90_000 }).toMatch(pattern);
    return lines;
  }

  type(keys: string): void {
    this.#child.stdin.write(keys);
  }

  /** Closes the terminal, as when its window is closed. */
  hangUp(): void {
    this.#child.kill('SIGKILL');
  }

  async end(code: number): Promise<string[]> {
    const [actual] = await this.#closed;
    const lines = await this.lines();
    expect(actual, lines.join('\n')).toBe(code);
    return lines;
  }
}
