import { randomUUID } from 'node:crypto';
import pino from 'pino';
import { type LogRecord, formatLine, unicodeEscape } from './line.js';
import { Redactor } from './redaction.js';

/** `summary` passes every threshold, because programs read their results from it. It prints as information. */
const LEVELS = { verbose: 10, debug: 20, information: 30, warning: 40, error: 50, summary: 60 };

export type LogLevel = keyof typeof LEVELS;

export interface LogSettings {
  runId?: string;
  logLevel: LogLevel;
  logFormat: 'text' | 'json';
}

export class Log {
  readonly redactor = new Redactor();
  runId: string = randomUUID();
  /** `database.schema.table`, once known. */
  target = '';
  /** Lets a progress bar step aside. */
  beforeLine: (() => void) | undefined;
  #format: LogSettings['logFormat'] = 'text';
  readonly #pino: pino.Logger<LogLevel, true>;

  constructor(output: pino.DestinationStream = pino.destination({ sync: true })) {
    const options: pino.LoggerOptions<LogLevel, true> = {
      customLevels: LEVELS,
      useOnlyCustomLevels: true,
      level: 'information',
      messageKey: 'message',
      base: { application: 'rowferry' },
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: (label === 'summary' ? 'information' : label).toUpperCase() }) },
    };
    this.#pino = pino(options, {
      write: (json) => {
        this.beforeLine?.();
        if (this.#format === 'json') output.write(json.replace(/[\u007f-\u009f\u2028\u2029]/g, unicodeEscape));
        else output.write(`${formatLine(JSON.parse(json) as LogRecord)}\n`);
      },
    });
  }

  configure({ runId, logLevel, logFormat }: LogSettings): void {
    this.runId = runId || this.runId;
    this.#pino.level = logLevel;
    this.#format = logFormat;
  }

  debug(message: string): void {
    this.#write('debug', this.redactor.mask(message));
  }

  info(message: string): void {
    this.#write('information', this.redactor.mask(message));
  }

  warn(message: string): void {
    this.#write('warning', this.redactor.mask(message));
  }

  error(message: string): void {
    this.#write('error', this.redactor.mask(message));
  }

  /** Not masked, so that a password such as 1000 cannot change a count. Users' text must be masked first. */
  summary(message: string): void {
    this.#write('summary', message);
  }

  #write(level: LogLevel, message: string): void {
    this.#pino[level]({ runId: this.redactor.mask(this.runId), target: this.redactor.mask(this.target) }, message);
  }
}
