import { randomUUID } from 'node:crypto';
import pino from 'pino';
import { Failure, messageOf } from '../errors.js';
import {
  type LogFields,
  maskFields,
  PROGRESS_LEVEL,
  PROGRESS_VARIABLE,
  type ProgressFields,
  type RecordWithFields,
} from './fields.js';
import { LOG_FORMATS, type LogFormat } from './formats.js';
import { LEVELS, type LogLevel } from './levels.js';
import { OutputReader } from './outputs.js';
import { Redactor } from './redaction.js';

export interface LogSettings {
  runId?: string;
  logLevel: LogLevel;
  logFormat: keyof typeof LOG_FORMATS;
  /** The shard that the run loads, if it loads only one. */
  shard?: number;
}

const STDERR = 2;

/** The destination and the settings that all the logs of one process share. */
class Channel {
  readonly redactor = new Redactor();
  readonly pino: pino.Logger<LogLevel, true>;
  /** This is aborted when the log cannot be written to its destination. */
  readonly broken = new AbortController();
  /** Lines that are held back until the summary starts. */
  readonly forSummary = new Set<string>();
  #output: pino.DestinationStream;
  #fault: NodeJS.ErrnoException | undefined;
  readonly #reader = new OutputReader();
  runId: string = randomUUID();
  format: LogFormat = LOG_FORMATS.text;
  isShard = false;
  beforeLine: (() => void) | undefined;
  copy: pino.DestinationStream | undefined;
  display: ((record: RecordWithFields) => void) | undefined;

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
    this.pino = pino(options, { write: (json) => this.emit(JSON.parse(json) as RecordWithFields) });
  }

  #open(descriptor: number): pino.DestinationStream {
    return pino.destination({ dest: descriptor, sync: true }).on('error', (error: Error) => (this.#fault = error));
  }

  /** A reader that closes the pipe, as `head` does, wants no more lines. After any other fault, lines go to stderr. */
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

  emit(record: RecordWithFields): void {
    if (this.format.closing) this.#reader.read(record);
    this.beforeLine?.();
    if (this.display) this.display(record);
    else this.#print(this.format.line(record));
    this.copy?.write(`${LOG_FORMATS.text.line(record)}\n`);
  }

  close(): void {
    for (const line of this.format.closing?.(this.#reader.outputs, this.isShard) ?? []) this.#print(line);
  }
}

export class Log {
  /** Advice that is printed last if the run fails, such as the command that resumes it. */
  lastWordsOnFailure: string | undefined;

  /** `target` becomes `database.schema.table` once that is known. Every event of this log has the fields in `common`. */
  private constructor(
    public target: string,
    private readonly channel: Channel,
    private readonly common: LogFields = {},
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

  /** The callback clears the progress bar before a line is printed. */
  set beforeLine(callback: (() => void) | undefined) {
    this.channel.beforeLine = callback;
  }

  /** The callback gets each event, with its secrets masked, and no line is printed. */
  set display(callback: (record: RecordWithFields) => void) {
    this.channel.display = callback;
  }

  /** A log for one of several things that run side by side. `fields` go with each of its events. */
  about(target: string, fields: LogFields = {}): Log {
    return new Log(target, this.channel, fields);
  }

  /** A log for one table of a run over several. Its events have that `table`, unless they name another. */
  forTable(label: string): Log {
    return this.about(label, { table: label });
  }

  /** A log that prints information at the debug level, for the details of one of very many things. */
  quiet(): Log {
    return new Log(this.target, this.channel, this.common, 'debug');
  }

  /** Writes all later lines to this file too, as text. If the disk is full, the copy ends and the run goes on. */
  copyTo(descriptor: number): void {
    this.channel.copy = pino.destination({ dest: descriptor, sync: true }).on('error', (error: Error) => {
      if (!this.channel.copy) return;
      this.channel.copy = undefined;
      this.warn(`The log file ends here, as it cannot be written: ${messageOf(error)}`);
    });
  }

  configure({ runId, logLevel, logFormat, shard }: LogSettings): void {
    this.channel.isShard = shard !== undefined;
    this.channel.runId = runId || this.runId;
    this.channel.pino.level = logLevel;
    this.channel.format = LOG_FORMATS[logFormat];
  }

  debug(message: string, fields?: LogFields): void {
    this.write('debug', message, fields);
  }

  info(message: string, fields?: LogFields): void {
    this.write(this.infoLevel, message, fields);
  }

  warn(message: string, fields?: LogFields): void {
    this.write('warning', message, fields);
  }

  error(message: string, fields?: LogFields): void {
    this.write('error', message, fields);
  }

  /**
   * The message of a summary line is not masked, so that a password such as 1000 cannot change a count. The caller has to
   * mask any text of users in it. Its fields are masked like all others.
   */
  summary(message: string, fields?: LogFields): void {
    const { forSummary } = this.channel;
    for (const line of forSummary) this.write('summary', line);
    forSummary.clear();
    this.write('summary', message, fields);
  }

  /** Holds a line back until the summary starts. A run that is tried again prints the line only once. */
  addToSummary(message: string): void {
    this.channel.forSummary.add(message);
  }

  write(level: LogLevel, message: string, fields: LogFields = {}): void {
    const { redactor } = this;
    const event = {
      runId: redactor.mask(this.runId),
      target: redactor.mask(this.target),
      ...maskFields(this.common, redactor),
      ...maskFields(fields, redactor),
    };
    this.channel.pino[level](event, level === 'summary' ? message : redactor.mask(message));
  }

  /** Tells a flow how far the work is, if one has asked for that. */
  progress(fields: ProgressFields): void {
    if (!process.env[PROGRESS_VARIABLE] || this.channel.format !== LOG_FORMATS.json) return;
    const { runId, target } = this;
    const time = new Date().toISOString();
    this.relay({ time, application: 'rowferry', level: PROGRESS_LEVEL, runId, target, message: '', ...fields });
  }

  /** Passes on an event of another process, whatever its level. That process does not know all of our secrets. */
  relay({ time, application, level, runId, target, message, ...fields }: RecordWithFields): void {
    const { redactor } = this;
    this.channel.emit({
      level,
      time,
      application,
      runId: redactor.mask(runId),
      target: redactor.mask(target),
      ...maskFields({ ...this.common, ...fields }, redactor),
      message: redactor.mask(message),
    });
  }

  /** Nothing may be logged after this. */
  close(): void {
    this.channel.close();
  }
}
