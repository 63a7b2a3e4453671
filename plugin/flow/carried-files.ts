import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { messageOf } from '../../runner/errors.js';
import { asTyped, fieldsOf, FILES_LOST } from '../../runner/job/index.js';
import { dataPath, type DataPath, dataPathsIn, folderOf } from './data-paths.js';
import { isTemplated } from './expression.js';
import { pathsIn } from './job-settings.js';
import type { Flow, JobTask } from './model.js';
import { InvalidFlow } from './read-flow.js';

interface CarriedFile {
  /** The property that names the file. */
  name: string;
  /** The absolute path on this machine. */
  path: string;
  /** The file's content at the time of compiling. */
  content: string;
}

export function refuseProperty({ document }: Flow, task: JobTask, name: string, message: string): never {
  throw new InvalidFlow(document, [{ path: [...task.path, name], message }]);
}

function refuseUnplaced(flow: Flow, task: JobTask, name: string, { folder, rest }: DataPath, starts: string): void {
  if (folder !== '' || !/^\{[{%#]/.test(rest)) return;
  const message = `"${name}" starts with an expression, so its place is not known when compiling. Start it with ${starts}.`;
  refuseProperty(flow, task, name, message);
}

/** The data paths of a compiled task. Each is checked to be local. */
export function localPaths(flow: Flow, task: JobTask): DataPath[] {
  const paths = dataPathsIn(task.properties);
  for (const path of paths) {
    const name = path.name === 'fileOutput' && 'directory' in task.properties ? 'directory' : path.name;
    refuseUnplaced(flow, task, name, path, 'a folder, such as ./, or with s3://');
  }
  return paths;
}

/**
 * An expression may turn out to name a DuckDB file in a folder that ends with the task. This variable makes the runner
 * refuse such a file.
 */
export function guardAgainstLostFiles({ properties }: JobTask, lost: 'all' | 'relative'): Record<string, string> {
  const mayHide = ['target', 'targetConnectString', 'targetConnectionType'].some((name) =>
    /^\s*\{[{%#]/.test(asTyped(properties[name] ?? '')),
  );
  return mayHide ? { [FILES_LOST]: lost } : {};
}

/** The files that a compiled task writes besides its target. The runner may write others next to each. */
export function sideFiles(flow: Flow, task: JobTask): DataPath[] {
  const named = pathsIn(task.job, task.properties).filter(({ direction }) => direction === 'output');
  const paths = named.map(({ name, value }) => dataPath(name, '', value, true));
  for (const path of paths) refuseUnplaced(flow, task, path.name, path, 'a folder, such as ./');
  return paths;
}

/** The files that a compiled task needs where it will run. */
export function carriedFiles(flow: Flow, task: JobTask): CarriedFile[] {
  const named = pathsIn(task.job, task.properties).filter(({ direction }) => direction === 'input');
  return named.map(({ name, value }) => {
    const refuse = (message: string): never => refuseProperty(flow, task, name, message);
    if (isTemplated(value))
      refuse(`"${name}" names a file by an expression, so the file cannot go along. Write out its path.`);
    if (fieldsOf(task.job.schema).some(([property, { holdsSecrets }]) => property === name && holdsSecrets))
      refuse(`The file of "${name}" holds passwords, so it cannot go along. Give "source" and "target" with secrets.`);
    const path = resolve(folderOf(flow), value);
    try {
      return { name, path, content: new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path)) };
    } catch (error) {
      return refuse(`The file of "${name}" cannot go along: ${messageOf(error)}.`);
    }
  });
}
