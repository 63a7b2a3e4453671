import { type JobDescription, patternOf, type Property } from '../../plugin/catalog/index.js';
import type { ValueType } from '../../runner/job/value-types.js';
import { annotation, capitalized, field, literal } from './java-text.js';

/** The sections of Kestra's form, by the headings of the runner's help. */
const SECTIONS: Record<string, string> = {
  'Source connection': 'connection',
  'Target connection': 'connection',
  'Reading files': 'source',
  'Reading in parallel': 'execution',
  'Merges, watermarks and guards': 'processing',
  'Timeouts and logging': 'reliability',
};

/** Kestra offers an enum's words by the names of Java constants, which a word such as `caught-up` cannot be. */
const canBeConstant = (word: string): boolean => /^[a-z]\w*$/i.test(word) && word !== 'null';

const hasConstants = (type: ValueType): type is ValueType & { kind: 'enum' } =>
  type.kind === 'enum' && type.words.every(canBeConstant);

/** The forms that a value may have besides text, which every setting takes for the sake of expressions. */
function formsOf({ name, type }: Property): string[] {
  if (type.kind === 'enum') return hasConstants(type) ? [capitalized(name)] : [];
  const forms = {
    text: [],
    switch: ['Boolean'],
    wholeNumber: ['Long'],
    number: ['Double'],
    quantity: ['Double'],
    list: ['String[]'],
    // Kestra's schema has no list of two types, so the second form is for one that mixes names and entries.
    tables: ['TableEntry[]', 'Object[]'],
  };
  return forms[type.kind];
}

function expectation(type: ValueType, entryKeys: string[]): string {
  if (type.kind === 'enum') return `one of ${type.words.join(', ')}`;
  const expected = {
    text: 'text',
    switch: 'true or false',
    wholeNumber: 'a whole number',
    number: 'a number',
    quantity: 'a number, or one with a unit',
    list: 'a list of texts',
    tables: `a list of names, and of entries with a name and any of ${entryKeys.slice(1).join(', ')}`,
  };
  return expected[type.kind];
}

/** A field that holds the property as it is written, and that Kestra's schema describes by its type. */
export function describedField(property: Property, more: string[] = []): string {
  const { name, type, description } = property;
  const forms = formsOf(property);
  const pattern = patternOf(type);
  const schema = annotation('Schema', {
    title: literal(description),
    anyOf: forms.length > 0 && [...forms, 'String'].map((form) => `${form}.class`),
    pattern: pattern && literal(pattern),
  });
  return field(forms.length > 0 ? 'Object' : 'String', name, [schema, ...more]);
}

export function settingField(property: Property, { examples, tableProperties }: JobDescription): string {
  const { name, otherNames, variable, type, secret, group = '', file } = property;
  const isMain = examples.some(({ properties }) => name in properties);
  const entryKeys = type.kind === 'tables' ? ['name', ...tableProperties.map((own) => own.name)] : [];
  const pattern = patternOf(type);
  return describedField(property, [
    annotation('PluginProperty', {
      dynamic: 'true',
      secret: secret && 'true',
      group: literal(isMain ? 'main' : (SECTIONS[group] ?? 'advanced')),
    }),
    annotation('Setting', {
      variable: literal(variable),
      file: file && `Setting.File.${file.toUpperCase()}`,
      pattern: pattern && literal(pattern),
      takesList: (type.kind === 'list' || type.kind === 'tables') && 'true',
      entryKeys: entryKeys.length > 0 && entryKeys.map(literal),
      message: literal(`takes ${expectation(type, entryKeys)}`),
    }),
    ...(otherNames.length > 0 ? [annotation('JsonAlias', { value: otherNames.map(literal) })] : []),
  ]);
}

export function enumsOf(properties: Property[]): string[] {
  return properties.flatMap(({ name, type }) =>
    hasConstants(type) ? `public enum ${capitalized(name)} { ${type.words.join(', ')} }` : [],
  );
}
