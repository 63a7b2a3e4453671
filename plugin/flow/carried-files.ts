import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { messageOf } from '../../runner/errors.js';
import { isTemplated } from './expression.js';
import { pathsIn } from './job-settings.js';
import type { Flow, JobTask } from './model.js';
import { InvalidFlow } from './read-flow.js';

export interface CarriedFile {
  /** The property that names it. */
  name: string;
  /** Absolute, on this machine. */
  path: string;
  /** For an input, what it holds now. */
  content?: string;
}

/** The files that a compiled task needs where it will run, or leaves there. */
export function carriedFiles({ document }: Flow, task: JobTask): CarriedFile[] {
  return pathsIn(task.job, task.properties).map(({ name, value, direction }) => {
    const refuse = (message: string): never => {
      throw new InvalidFlow(document, [{ path: [...task.path, name], message }]);
    };
    if (isTemplated(value))
      refuse(`"${name}" names a file by an expression, so the file cannot go along. Write out its path.`);
    const path = resolve(dirname(document.file), value);
    if (direction === 'output') return { name, path };
    try {
      return { name, path, content: new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path)) };
    } catch (error) {
      return refuse(`The file of "${name}" cannot go along: ${messageOf(error)}.`);
    }
  });
}
