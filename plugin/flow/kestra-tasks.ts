import { Checker, type Data, isData } from './checker.js';
import { isTemplated, type Path, Unsupported } from './expression.js';
import type { HttpRequest, ShellCommands } from './model.js';
import { declaredContentType } from './request.js';
import type { CoreKind, Shape } from './shapes.js';
import { withValuesInEnvironment } from './shell-script.js';

/*
 * Kestra's own task types have more properties than rowferry can run, and gain new ones. So whatever rowferry does not
 * know in such a task is no error: it makes the task one that only Kestra can run, which is compiled as it is written.
 */

function checkRequest(checker: Checker, request: HttpRequest, path: Path): void {
  const { method = 'GET', body, formData } = request;
  const contentType = declaredContentType(request);
  if ((body !== undefined || formData) && ['GET', 'HEAD'].includes(method))
    checker.onlyKestra([...path, 'method'], `A ${method} request with a body`, ' Did you mean method: POST?');
  if (isTemplated(contentType) || /multipart/i.test(contentType ?? ''))
    checker.onlyKestra([...path, 'contentType'], 'A content type that is multipart or an expression');
}

function checkCommands(checker: Checker, shell: ShellCommands, path: Path): void {
  if (shell.interpreter && !/(^|\/)(ba|da|k|z)?sh$/.test(shell.interpreter[0] ?? ''))
    checker.onlyKestra([...path, 'interpreter'], 'An interpreter that is not a POSIX shell');
  try {
    withValuesInEnvironment(shell);
  } catch (error) {
    if (!(error instanceof Unsupported)) throw error;
    checker.unsupported([...path, 'commands'], error, ' Give the value in "env", where it stays text.');
  }
}

function checkSubflow(checker: Checker, { namespace, flowId, wait, retry }: Data, path: Path): void {
  if (isTemplated([flowId, String(namespace).replace(/^\{\{\s*flow\.namespace\s*\}\}$/, '')]))
    checker.onlyKestra([...path, 'flowId'], 'A subflow that is named by an expression');
  if (wait === false) checker.onlyKestra([...path, 'wait'], 'A subflow that is not waited for');
  if (retry) {
    const hint = ' It would repeat the tasks that succeeded, so put "retry" into the subflow.';
    checker.onlyKestra([...path, 'retry'], 'A retry of a whole subflow', hint);
  }
}

/** Reports what only Kestra can run in the task, and returns whether there was nothing. */
export function runsWithoutKestra(outer: Checker, kind: CoreKind, shape: Shape, task: unknown, path: Path): boolean {
  const checker = new Checker('needsKestra');
  const fields: unknown = checker.shape(task, shape, path);
  if (checker.errors.length + checker.kestraOnly.length === 0 && isData(task)) {
    if (kind === 'http') checkRequest(checker, fields as HttpRequest, path);
    if (kind === 'shell') checkCommands(checker, fields as ShellCommands, path);
    if (kind === 'subflow') checkSubflow(checker, fields as Data, path);
  }
  outer.kestraOnly.push(...checker.kestraOnly);
  return checker.kestraOnly.length === 0;
}
