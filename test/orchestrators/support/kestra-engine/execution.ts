type Fields = Record<string, unknown>;

interface State {
  current: string;
  histories: { state: string; date: string }[];
}

interface StoredTaskRun {
  id: string;
  taskId: string;
  parentTaskRunId?: string;
  value?: string;
  state: State;
  attempts?: unknown[];
}

export interface LogLine {
  taskId?: string;
  level: string;
  message?: string;
  timestamp: string;
}

export interface Metric {
  taskId: string;
  name: string;
  type: string;
  value: number;
  tags?: Record<string, string>;
}

/** An execution as the harness gives it. Kestra 2 runs each iteration of a loop as an execution of its own. */
export interface Stored {
  execution: { id: string; state: State; outputs?: Fields; loopRun?: { value: string } };
  tasks: { run: StoredTaskRun; outputs: Fields }[];
  iterations: Stored[];
  logs: LogLine[];
  metrics: Metric[];
}

export interface TaskRun {
  taskId: string;
  /** The values of the loops around the task, outermost first. */
  values: string[];
  state: string;
  /** Each state that the task has been in, with its time. */
  history: State['histories'];
  attempts: number;
  outputs: Fields & { vars?: Fields; exitCode?: number; outputFiles?: Record<string, string> };
}

const withIterations = (stored: Stored): Stored[] => [stored, ...stored.iterations.flatMap(withIterations)];

function taskRuns({ execution, tasks, iterations }: Stored, outer: string[]): TaskRun[] {
  const around = [...outer, ...(execution.loopRun ? [execution.loopRun.value] : [])];
  // On 1.3, only a ForEach's own children have a value.
  const valuesOf = (run?: StoredTaskRun): string[] =>
    run ? valuesOf(tasks.find((task) => task.run.id === run.parentTaskRunId)?.run).concat(run.value ?? []) : around;
  const own = tasks.map(({ run, outputs }) => ({
    taskId: run.taskId,
    values: execution.loopRun ? around : valuesOf(run),
    state: run.state.current,
    history: run.state.histories,
    attempts: run.attempts?.length ?? 0,
    outputs,
  }));
  return [...own, ...iterations.flatMap((iteration) => taskRuns(iteration, around))];
}

/** An execution with its iterations, in the same form on both versions of Kestra. */
export class Execution {
  readonly id: string;
  readonly state: string;
  readonly history: State['histories'];
  readonly tasks: TaskRun[];
  readonly logs: LogLine[];
  readonly metrics: Metric[];

  constructor(readonly stored: Stored) {
    this.id = stored.execution.id;
    this.state = stored.execution.state.current;
    this.history = stored.execution.state.histories;
    this.tasks = taskRuns(stored, []);
    this.logs = withIterations(stored)
      .flatMap(({ logs }) => logs)
      .sort((a, b) => Date.parse(a.timestamp) - Date.parse(b.timestamp));
    this.metrics = withIterations(stored).flatMap(({ metrics }) => metrics);
  }

  /** The log without its TRACE lines and stack traces, for the message of a failed assertion. */
  get log(): string {
    const shown = this.logs.filter(({ level }) => level !== 'TRACE');
    return shown
      .map(({ level, taskId, message }) => `${level} ${taskId ?? ''} ${message?.replace(/\n\tat .*/g, '')}`)
      .join('\n');
  }

  task(id: string): TaskRun {
    const found = this.tasks.find(({ taskId }) => taskId === id);
    if (!found) throw new Error(`The task ${id} did not run. The execution is ${this.state}:\n${this.log}`);
    return found;
  }
}
