import * as z from 'zod/mini';
import { Failure } from '../errors.js';
import { connectionShape, runShape } from './common.js';
import { parseJob, text, toggle } from './fields.js';

export const querySchema = z.object({
  ...connectionShape('target'),
  sql: text({
    value: 'sql',
    answers: 'script',
    neverBlank: true,
    about: 'the statements to run, separated by semicolons',
  }),
  fileInput: text({
    value: 'path',
    short: 'f',
    answers: 'script',
    path: 'input',
    about: 'a file that holds the statements',
  }),
  autocommit: toggle({ about: 'commit each statement by itself, as VACUUM needs' }),
  ...runShape,
});

export type QueryJob = z.output<typeof querySchema> & ({ sql: string } | { sql: undefined; fileInput: string });

export function parseQueryJob(input: Record<string, unknown>): QueryJob {
  const job = parseJob(querySchema, input);
  const { sql, fileInput } = job;
  if (sql !== undefined && fileInput === undefined) return { ...job, sql };
  if (sql === undefined && fileInput !== undefined) return { ...job, sql, fileInput };
  throw new Failure('USAGE', 'Give --sql or --fileinput.');
}
