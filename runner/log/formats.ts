import Kestra from '@kestra-io/libs';
import type { RecordWithFields } from './fields.js';
import type { LogLevel } from './levels.js';
import { escapeField, formatLine, unicodeEscape } from './line.js';
import { metricsOf } from './metrics.js';
import type { Outputs } from './outputs.js';

export interface LogFormat {
  line(record: RecordWithFields): string;
  /** The lines that end the log, for an orchestrator that takes a task's outputs from them. */
  closing?(outputs: Outputs, isShard: boolean): string[];
}

const KESTRA_LEVELS = new Map<LogLevel, string>([
  ['verbose', 'TRACE'],
  ['debug', 'DEBUG'],
  ['information', 'INFO'],
  ['warning', 'WARN'],
  ['error', 'ERROR'],
]);

export function levelFromKestra(name: string | undefined): LogLevel {
  return [...KESTRA_LEVELS].find(([, theirs]) => theirs === name)?.[0] ?? 'information';
}

/** Kestra decodes a container's output chunk by chunk, which can break a character in two, so JSON is kept to ASCII. */
function ascii(json: string): string {
  return json.replace(/[\u007f-\uffff]/g, unicodeEscape);
}

export const LOG_FORMATS = {
  text: { line: formatLine },
  json: { line: (record) => ascii(JSON.stringify(record)) },
  kestra: {
    line({ level, target, message, code }) {
      const entry = {
        level: KESTRA_LEVELS.get(level.toLowerCase() as LogLevel) ?? level,
        message: escapeField(target ? `${target}: ${message}` : message),
      };
      // Kestra ignores the code. From it, rowferry's plugin learns that rows may be published.
      return ascii(Kestra.format({ logs: [entry], ...(code === 'COMMIT_IN_DOUBT' && { code }) }));
    },
    closing: (outputs, isShard) =>
      [{ metrics: metricsOf(outputs, isShard) }, { outputs }].map((frame) => ascii(Kestra.format(frame))),
  },
  // Airflow's operators put the last line into XCom.
  airflow: { line: formatLine, closing: (outputs) => [ascii(JSON.stringify(outputs))] },
} satisfies Record<string, LogFormat>;
