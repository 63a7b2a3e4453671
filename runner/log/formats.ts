import Kestra from '@kestra-io/libs';
import type { LogLevel } from './levels.js';
import { escapeField, formatLine, type LogRecord, unicodeEscape } from './line.js';
import type { Outputs } from './outputs.js';

export interface LogFormat {
  line(record: LogRecord): string;
  /** The lines that end the log, for an orchestrator that takes a task's outputs from them. */
  closing?(outputs: Outputs): string[];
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

function metricsOf({ totalRows, totalCells, transferMs, totalMs, ...changes }: Outputs): object[] {
  const metrics = [
    { name: 'rows', type: 'counter', value: totalRows },
    { name: 'cells', type: 'counter', value: totalCells },
    { name: 'inserted', type: 'counter', value: changes.insertedRows },
    { name: 'updated', type: 'counter', value: changes.updatedRows },
    { name: 'deleted', type: 'counter', value: changes.deletedRows },
    { name: 'rejected', type: 'counter', value: changes.rejectedRows },
    { name: 'transactions', type: 'counter', value: changes.transactions },
    { name: 'retainedBytes', type: 'counter', value: changes.retainedBytes },
    { name: 'lag', type: 'timer', value: changes.lagMs && changes.lagMs / 1000 },
    { name: 'transfer', type: 'timer', value: transferMs && transferMs / 1000 },
    { name: 'total', type: 'timer', value: totalMs && totalMs / 1000 },
  ];
  return metrics.filter(({ value }) => value !== undefined).map((metric) => ({ ...metric, tags: {} }));
}

export const LOG_FORMATS = {
  text: { line: formatLine },
  json: { line: (record) => ascii(JSON.stringify(record)) },
  kestra: {
    line({ level, target, message }) {
      const entry = {
        level: KESTRA_LEVELS.get(level.toLowerCase() as LogLevel) ?? level,
        message: escapeField(target ? `${target}: ${message}` : message),
      };
      return ascii(Kestra.format({ logs: [entry] }));
    },
    closing: (outputs) => [{ metrics: metricsOf(outputs) }, { outputs }].map((frame) => ascii(Kestra.format(frame))),
  },
  // Airflow's operators put the last line into XCom.
  airflow: { line: formatLine, closing: (outputs) => [ascii(JSON.stringify(outputs))] },
} satisfies Record<string, LogFormat>;
