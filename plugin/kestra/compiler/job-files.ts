import { basename } from 'node:path';
import { carriedFiles, localPaths, refuseProperty, sideFiles } from '../../flow/carried-files.js';
import type { Data } from '../../flow/checker.js';
import { moveTo } from '../../flow/data-paths.js';
import { settingsOf } from '../../flow/job-settings.js';
import type { JobTask } from '../../flow/model.js';
import { verbatim } from './foreign-templates.js';
import { ESCAPED_BRACE } from './helpers.js';
import type { Compilation } from './site.js';

/** This folder is in the task's working directory. Kestra stores an export's files and the rejected rows from it. */
export const OUTPUT_FOLDER = 'output';

export interface PlacedJob {
  /** The task's settings, with each path as it is in Kestra's working directory. */
  settings: Data;
  inputFiles?: Record<string, string>;
  writesFiles: boolean;
}

export function withFilesPlaced(task: JobTask, { flow, options }: Compilation): PlacedJob {
  const settings = settingsOf(task);
  const inputFiles: Record<string, string> = {};
  const written = sideFiles(flow, task);
  for (const { name, path, content } of carriedFiles(flow, task)) {
    const file = `${name}-${basename(path).replace(/[^\w.-]/g, '_')}`;
    settings[name] = file;
    // The plugin keeps raw tags by itself.
    inputFiles[file] = options.native ? verbatim(content, ESCAPED_BRACE) : verbatim(content);
  }
  for (const path of localPaths(flow, task)) {
    const name = path.name === 'fileOutput' && 'directory' in settings ? 'directory' : path.name;
    const refuse = (advice: string): never =>
      refuseProperty(flow, task, name, `"${name}" is a local path, and in Kestra no folder outlives a task. ${advice}`);
    if (path.name !== 'fileOutput') refuse('Use s3:// for files, a server for a database, or "rowferry flow run".');
    if (path.folder.startsWith('/')) refuse("Use s3://, or a relative path for Kestra's own storage.");
    written.push(path);
  }
  for (const path of written) moveTo(OUTPUT_FOLDER, path, settings);
  return { settings, ...(Object.keys(inputFiles).length > 0 && { inputFiles }), writesFiles: written.length > 0 };
}
