import { randomUUID } from 'node:crypto';
import pino from 'pino';
import { Failure, messageOf } from '../errors.js';
import { LOG_FORMATS, type LogFormat } from './formats.js';
import type { LogRecord } from './line.js';
import { OutputReader } from './outputs.js';
import { Redactor } from './redaction.js';

/** `summary` passes every threshold, because programs read their results from it. It prints as information. */
const LEVELS = { verbose: 10, debug: 20, information: 30, warning: 40, error: 50, summary: 60 };

export type LogLevel = keyof typeof LEVELS;

export interface LogSettings {
  runId?: string;
  logLevel: LogLevel;
  logFormat: keyof typeof LOG_FORMATS;
}

const STDERR = 2;

/** Where the lines of one process go. */
class Channel {
  readonly redactor = new Redactor();
  readonly pino: pino.Logger<LogLevel, true>;
  /** Aborted once the log cannot be written where it should go. */
  readonly broken = new AbortController();
  /** Lines that wait for the summary. */
  readonly forSummary = new Set<string>();
  #output: pino.DestinationStream;
  #fault: NodeJS.ErrnoException | undefined;
  readonly #reader = new OutputReader();
  runId: string = randomUUID();
  format: LogFormat = LOG_FORMATS.text;
  beforeLine: (() => void) | undefined;
  copy: pino.DestinationStream | undefined;

  constructor(descriptor: number) {
    this.#output = this.#open(descriptor);
    const options: pino.LoggerOptions<LogLevel, true> = {
      customLevels: LEVELS,
      useOnlyCustomLevels: true,
      level: 'information',
      messageKey: 'message',
      base: { application: 'rowferry' },
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: (label === 'summary' ? 'information' : label).toUpperCase() }) },
    };
    this.pino = pino(options, { write: (json) => this.emit(JSON.parse(json) as LogRecord) });
  }

  #open(descriptor: number): pino.DestinationStream {
    return pino.destination({ dest: descriptor, sync: true }).on('error', (error: Error) => (this.#fault = error));
  }

  /** A reader that has gone, as `head` does, wants no more lines. After any other fault they go to stderr. */
  #print(line: string): void {
    this.#output.write(`${line}\n`);
    const fault = this.#fault;
    if (!fault || fault.code === 'EPIPE' || this.broken.signal.aborted) return;
    const failure = new Failure(
      'FILE_ACCESS',
      `Cannot write the log to stdout: ${messageOf(fault)}. Make room, or send it elsewhere.`,
    );
    this.#output = this.#open(STDERR);
    this.#output.write(`${failure.message}\n${line}\n`);
    this.broken.abort(failure);
  }

  emit(record: LogRecord): void {
    if (this.format.closing) this.#reader.read(record);
    this.beforeLine?.();
    this.#print(this.format.line(record));
    this.copy?.write(`${LOG_FORMATS.text.line(record)}\n`);
  }

  close(): void {
    for (const line of this.format.closing?.(this.#reader.outputs) ?? []) this.#print(line);
  }
}

export class Log {
  /** The line that follows the cause of a failure. */
  lastWordsOnFailure: string | undefined;

  /** `target` is `database.schema.table`, once known. */
  private constructor(
    public target: string,
    private readonly channel: Channel,
    private readonly infoLevel: LogLevel = 'information',
  ) {}

  static to(descriptor: number): Log {
    return new Log('', new Channel(descriptor));
  }

  get redactor(): Redactor {
    return this.channel.redactor;
  }

  get runId(): string {
    return this.channel.runId;
  }

  get broken(): AbortSignal {
    return this.channel.broken.signal;
  }

  /** Lets a progress bar step aside. */
  set beforeLine(callback: (() => void) | undefined) {
    this.channel.beforeLine = callback;
  }

  /** A log for one of several things that run side by side. */
  about(target: string): Log {
    return new Log(target, this.channel);
  }

  /** A log for the details of one of very many things, whose information counts as debugging. */
  quiet(): Log {
    return new Log(this.target, this.channel, 'debug');
  }

  /** Later lines go to this file too, as text. A full disk ends the copy, and not the run. */
  copyTo(descriptor: number): void {
    this.channel.copy = pino.destination({ dest: descriptor, sync: true }).on('error', (error: Error) => {
      if (!this.channel.copy) return;
      this.channel.copy = undefined;
      this.warn(`The log file ends here, as it cannot be written: ${messageOf(error)}`);
    });
  }

  configure({ runId, logLevel, logFormat }: LogSettings): void {
    this.channel.runId = runId || this.runId;
    this.channel.pino.level = logLevel;
    this.channel.format = LOG_FORMATS[logFormat];
  }

  debug(message: string): void {
    this.write('debug', message);
  }

  info(message: string): void {
    this.write(this.infoLevel, message);
  }

  warn(message: string): void {
    this.write('warning', message);
  }

  error(message: string): void {
    this.write('error', message);
  }

  /** A summary is not masked, so that a password such as 1000 cannot change a count. Mask users' text first. */
  summary(message: string): void {
    const { forSummary } = this.channel;
    for (const line of [...forSummary, message]) this.write('summary', line);
    forSummary.clear();
  }

  /** Holds a line back until the summary starts. A run that is tried again gives it only once. */
  addToSummary(message: string): void {
    this.channel.forSummary.add(message);
  }

  write(level: LogLevel, message: string): void {
    const { redactor } = this;
    const fields = { runId: redactor.mask(this.runId), target: redactor.mask(this.target) };
    this.channel.pino[level](fields, level === 'summary' ? message : redactor.mask(message));
  }

  /** Passes on a line of another process. */
  relay(record: LogRecord): void {
    const [runId, target, message] = [record.runId, record.target, record.message].map((text) =>
      this.redactor.mask(text),
    );
    this.channel.emit({ ...record, runId, target, message });
  }

  /** Nothing may be logged after this. */
  close(): void {
    this.channel.close();
  }
}
