import type { Encoder } from '../../codec/index.js';
import type { Connection, Endpoint, Spares } from '../../connection/index.js';
import type { Column, ColumnStep, Judge } from '../../types/index.js';
import type { Applying } from './applying.js';
import type { ChangeLog } from './changes.js';
import type { Dialect } from './dialect.js';
import type { ReadBack } from './read-back.js';
import type { Schemas } from './schema.js';
import type { Source } from './source.js';
import type { Target, WireFormat } from './target.js';

/* What an engine provides. Everything that crosses these interfaces, sessions aside, can be stored or sent to a thread. */

export interface Script {
  script: string;
  /** The script, cut at its semicolons. */
  statements: string[];
  autocommit: boolean;
}

export interface ScriptResult {
  /** The rows that the last statement returned or changed. */
  rows: number;
  first?: Record<string, string | null>;
}

export interface ScriptRunner extends Connection {
  runScript(script: Script): Promise<ScriptResult>;
}

/** What a run will do with its source or its target. A run that only plans just reads its target. */
export interface Use {
  endpoint: Endpoint;
  intent: 'read' | 'write' | 'create';
}

/** Each session ends when `run` is aborted, and aborts it when the connection is lost. */
export interface Engine {
  dialect: Dialect;
  /** Given `spares`, an engine may take its connection from them, and leave it there when the session closes. */
  openSource(endpoint: Endpoint, run: AbortController, spares?: Spares): Promise<Source>;
  openTarget(endpoint: Endpoint, run: AbortController, spares?: Spares): Promise<Target>;
  /**
   * Only one process at a time may write to a database that is a file. This waits for the locks on all the files that a
   * run needs, before any session opens.
   */
  lockFiles?(uses: Use[], signal: AbortSignal, say: (message: string) => void): Promise<{ close(): Promise<void> }>;
  /** A run opens this only if a column is marked `readBack` or `serverEncoded`, or has an `expression`. */
  openReadBack(endpoint: Endpoint, run: AbortController): Promise<ReadBack>;
  openScript(endpoint: Endpoint, run: AbortController): Promise<ScriptRunner>;
  /** Checks for the changes that only this engine makes to a value. They run after the checks of the neutral type. */
  valueChecks?(column: Column, judge: Judge): ColumnStep[];
  encoder(format: WireFormat, columns: Column[]): Encoder;
  /** Without this role, a migration knows only the engine's columns and primary keys. */
  schemas?(): Promise<Schemas>;
  /** Without this role, a pipeline into the engine knows the names of its triggers, but not their code. */
  applying?(): Promise<Applying>;
  /**
   * Opens the change log, if the engine's changes can be captured. A pipeline's name has at most 40 lower-case letters,
   * digits and underscores.
   */
  openLog?(endpoint: Endpoint, pipeline: string, run: AbortController): Promise<ChangeLog>;
}
