import {
  defaultOf,
  type FieldInfo,
  fieldsOf,
  findFlag,
  type JobKind,
  shownName,
  type ValueType,
  valueTypeOf,
} from '../../runner/job/index.js';
import { propertiesOf, variableFor } from '../flow/job-settings.js';

export interface Property extends Pick<FieldInfo, 'group' | 'holdsSecrets' | 'orPem'> {
  name: string;
  /** Names that are accepted too, but not offered. */
  otherNames: string[];
  /** The runner's environment variable. It takes text as it is, and any other value as JSON. */
  variable: string;
  type: ValueType;
  /** The runner applies this itself. It is absent where the run decides, which the description then explains. */
  default?: string | number | boolean;
  /** The value is a password, or may hold one. */
  secret: boolean;
  /** A sentence that names other settings by their properties, in backticks. */
  description: string;
  /** The value names a local file that the job reads or writes. */
  file?: 'input' | 'output';
}

/** The runner's texts name flags. The author of a flow knows properties, so each flag is replaced by its property. */
export function inFlowTerms(text: string, { schema }: JobKind, quote = ''): string {
  return text.replace(/--[a-z][a-z\d_]*/g, (flag) => {
    const field = findFlag(schema, flag);
    return field ? quote + shownName(...field) + quote : flag;
  });
}

/** A first word that is itself a value, such as a URL or one of the setting's words, keeps its letter case. */
function asSentence(about: string, type: ValueType): string {
  const values = type.kind === 'enum' ? type.words : ['true'];
  const isValue = /^\w+:\/\//.test(about) || values.includes(about.split(' ')[0]);
  return `${isValue ? about[0] : about[0].toUpperCase()}${about.slice(1)}.`;
}

export function describeProperties(kind: JobKind): Property[] {
  const keys = new Map(fieldsOf(kind.schema).map(([key, info]) => [shownName(key, info), key]));
  const offered = propertiesOf(kind).filter(([name, info]) => name === shownName(name, info));
  return offered.map(([name, { about, secret = false, group, path, holdsSecrets, orPem }]) => {
    // The AWS properties are in no schema.
    const key = keys.get(name);
    const schema = key === undefined ? undefined : kind.schema.shape[key];
    const type: ValueType = schema ? valueTypeOf(schema) : { kind: 'text' };
    return {
      name,
      otherNames: key === undefined || key === name ? [] : [key],
      variable: variableFor(name),
      type,
      default: schema && defaultOf(schema),
      secret,
      description: inFlowTerms(asSentence(about, type), kind, '`'),
      group,
      file: path,
      holdsSecrets,
      orPem,
    };
  });
}
