import { createLogUpdate } from 'log-update';
import type { Log, RecordWithFields } from '../../runner/log/index.js';
import type { Execution, TaskRun } from '../run/task-run.js';
import { snapshotOf } from '../run/snapshot.js';
import { messageLines } from './messages.js';
import { finalLines, liveLines, titleLine } from './run-lines.js';
import { type Paint, paintFor } from './text.js';

const FRAME_MS = 100;
/** A run with very many tasks is drawn less often, so that drawing takes at most a twentieth of the time. */
const REST_FOR_EACH_MS = 20;

/** Searches the newest runs first, since a long loop has thousands that have ended. */
function findOpen(runs: TaskRun[], label: string): TaskRun | undefined {
  for (let i = runs.length - 1; i >= 0; i--) {
    const run = runs[i];
    if (!run.isOpen) continue;
    const found = run.label === label ? run : (findOpen(run.children, label) ?? findOpen(run.steps, label));
    if (found) return found;
  }
  return undefined;
}

/** Takes the place of the log on a terminal: messages scroll by, and below them each task and table has a live line. */
export class LiveView {
  readonly #paint: Paint;
  readonly #screen: Pick<NodeJS.WriteStream, 'columns' | 'rows' | 'isTTY' | 'write'>;
  readonly #redraw: ReturnType<typeof createLogUpdate>;
  #height = 0;
  #execution: Execution | undefined;

  constructor(
    stream: NodeJS.WriteStream,
    private readonly log: Log,
  ) {
    // A terminal that is closed sends SIGHUP, after which the flow still has to run its `finally` tasks.
    stream.on('error', () => {});
    this.#paint = paintFor(stream);
    // A terminal that does not know its size reports 0.
    this.#screen = {
      isTTY: true,
      write: stream.write.bind(stream),
      get columns() {
        return stream.columns || 80;
      },
      get rows() {
        return stream.rows || 24;
      },
    };
    // The cursor is not hidden, since SIGKILL would leave it so.
    this.#redraw = createLogUpdate(this.#screen as NodeJS.WriteStream, { showCursor: true });
    log.display = (event) => this.#print(messageLines(event, this.#runOf(event), this.#paint));
  }

  /** Draws a run until the returned function is called, which prints how it ended. */
  follow(execution: Execution): () => void {
    const snapshot = (): ReturnType<typeof snapshotOf> => snapshotOf(execution, this.log.redactor);
    this.#execution = execution;
    this.#print([titleLine(snapshot(), this.#paint)]);
    const draw = (): void => {
      const started = performance.now();
      const lines = liveLines(snapshot(), this.#screen, this.#paint);
      // log-update patches only the lines that differ, and misplaces them if a line was added in the middle.
      if (lines.length !== this.#height) this.#redraw.clear();
      this.#height = lines.length;
      this.#redraw(lines.join('\n'));
      timer = setTimeout(draw, Math.max(FRAME_MS, (performance.now() - started) * REST_FOR_EACH_MS));
    };
    let timer = setTimeout(draw);
    return () => {
      clearTimeout(timer);
      this.#print(finalLines(snapshot(), this.#paint));
    };
  }

  #print(lines: string[]): void {
    if (lines.length === 0) return;
    this.#redraw.clear();
    this.#screen.write(`${lines.join('\n')}\n`);
  }

  /** A runner's event has its task's label as the application, and a migration puts its own steps into `task`. */
  #runOf({ application, task, state }: RecordWithFields): TaskRun | undefined {
    const label = application === 'rowferry' ? task : application;
    return label === undefined || state !== undefined ? undefined : findOpen(this.#execution?.tasks ?? [], label);
  }
}
