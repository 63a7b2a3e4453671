import * as z from 'zod/mini';
import { Failure } from '../../runner/errors.js';
import { asTyped, choicesIn, didYouMean, fieldsOf, type JobKind, TABLE_PROPERTIES } from '../../runner/job/index.js';
import { inFlowTerms } from '../catalog/index.js';
import { AWS_PROPERTIES } from './aws-settings.js';
import { type Checker, type Data, isData } from './checker.js';
import { spellsFiles } from './data-paths.js';
import { isTemplated, type Path } from './expression.js';
import type { Shape } from './shapes.js';
import { mayBeOn } from './shards.js';

const TABLE_ENTRY: Shape = {
  name: { type: 'text', required: true },
  ...Object.fromEntries(TABLE_PROPERTIES.map((name) => [name, { type: 'any' }])),
};

/** The key in the job's schema of a property that a task has written. */
const schemaKey = ({ schema }: JobKind, written: string): string =>
  fieldsOf(schema).find(([, { name }]) => name === written)?.[0] ?? written;

/**
 * Returns the value as text that the job's schema accepts. Returns undefined if it is wrong, or cannot be judged until
 * it is rendered.
 */
function checkSetting(checker: Checker, kind: JobKind, name: string, value: unknown, path: Path): string | undefined {
  const schema = name in AWS_PROPERTIES ? z.string() : kind.schema.shape[schemaKey(kind, name)];
  const takesText = schema.safeParse([]).error?.issues[0].code === 'invalid_type';
  if (isData(value) || (takesText && Array.isArray(value)))
    return checker.error(path, `"${name}" takes ${takesText ? 'text' : 'no mapping'}.`);
  const sample = fieldsOf(kind.schema).find(([property]) => property === schemaKey(kind, name))?.[1].sample;
  if (isTemplated(value)) return sample ?? (takesText ? 'expression' : undefined);
  const text = asTyped(value);
  const issue = schema.safeParse(text).error?.issues[0];
  if (!issue) return text;
  return checker.error(path, `"${name}" ${issue.message}.${didYouMean(text, choicesIn(issue))}`);
}

/** Checks a list of tables entry by entry, so that a mistake is reported at its own line. */
function checkTables(checker: Checker, kind: JobKind, entries: unknown[], path: Path): boolean {
  const before = checker.errors.length;
  entries.forEach((entry, i) => {
    if (typeof entry !== 'object') return;
    for (const [name, value] of Object.entries(checker.shape(entry, TABLE_ENTRY, [...path, i])))
      if (name !== 'name') checkSetting(checker, kind, name, value, [...path, i, name]);
  });
  return checker.errors.length === before;
}

/**
 * Checks the written values against the job's own schema. An expression is checked later, when it has been rendered.
 */
export function checkJob(checker: Checker, kind: JobKind, properties: Data, path: Path): void {
  const known: Data = {};
  for (const [name, value] of Object.entries(properties)) {
    const at = [...path, name];
    const fansOut = name === 'tables' && 'onlyTables' in kind.schema.shape;
    const sound = !fansOut || !Array.isArray(value) || checkTables(checker, kind, value, at);
    const key = schemaKey(kind, name);
    if (key !== name && key in properties)
      checker.error(at, `"${name}" and "${key}" are one setting. Give only "${name}".`);
    known[key] = sound ? checkSetting(checker, kind, name, value, at) : undefined;
  }
  for (const side of ['source', 'target'].filter((name) => name in kind.schema.shape)) {
    if ([side, `${side}Server`, `${side}ConnectString`, `${side}DbAuthId`].some((name) => name in known)) continue;
    checker.error(path, `"${side}" is missing.`);
  }
  // A source that is files needs no table or query. A source that is one whole secret is taken for a server.
  const { source } = properties;
  const saysWhat = ['sourceTable', 'tables', 'query', 'fileInput'].some((name) => name in known);
  if (typeof source === 'string' && isTemplated(source) && !saysWhat && 'sourceFormat' in kind.schema.shape)
    if (spellsFiles(source) || /^\{\{(?!\s*secret)/.test(source)) known.source = 'rows.csv';
  if ('awsAccessKeyId' in known !== 'awsSecretAccessKey' in known)
    checker.error(path, 'Give both "awsAccessKeyId" and "awsSecretAccessKey", or neither.');
  for (const name of ['dryRun', 'check'].filter((trial) => 'shards' in known && mayBeOn(properties, trial)))
    checker.error([...path, name], `"${name}" stores no plan for shards to load. Try the task without "shards".`);
  try {
    if (!Object.values(known).includes(undefined)) kind.parse(known);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    checker.error(path, inFlowTerms(error.message, kind));
  }
}
