import { Failure, quoted } from '../../errors.js';
import { type ColumnPair, generatedAdvice, type GeneratedCheck } from '../../read/index.js';
import { matchName } from '../../sql/index.js';
import { canConvert, type Column, haveSameType } from '../../types/index.js';

/*
 * A column that the target generates cannot be written. Where the source has a value for it, that value is read all the
 * same, and has to equal the one that the target would generate.
 */

/**
 * Strings and casts, then names in each kind of quotes or without any, each with the parenthesis that would make it a
 * call.
 */
const TOKEN =
  /'(?:[^'\\]|\\[^])*'|::\w+|(?:"((?:[^"]|"")+)"|`((?:[^`]|``)+)`|\[((?:[^\]]|\]\])+)\]|([\p{L}_][\p{L}\p{N}_$#]*))(\s*\()?/gu;

/**
 * The same text gives the same value on another server only if it calls nothing but these. Types and keywords count
 * too.
 */
const PORTABLE_CALLS = new RegExp(
  `^(${[
    'abs|round|floor|ceil|ceiling|trunc|truncate|mod|sign|greatest|least|coalesce|nullif|ifnull|isnull|nvl|if|iif',
    'lower|upper|lcase|ucase|b?trim|[lr]trim|concat|concat_ws|left|right|substr|substring|replace|len|length|char_length',
    'md5|sha2|to_tsvector|setweight|jsonb?_(extract|unquote|value)\\w*|year|month|day|date|extract|date_part|date_trunc',
    'pow|power|sqrt|exp|ln|log|log2|log10|pi|a?(sin|cos|tan)|atan2|radians|degrees|crc32|sha1?|sha256|hex|unhex|encode|decode',
    '[lr]pad|reverse|repeat|translate|initcap|ascii|chr|instr|locate|position|strpos|charindex|split_part|substring_index',
    'regexp_(replace|substr)|octet_length|character_length|field|elt|nvl2|cardinality|array_length|inet6?_(aton|ntoa)',
    'jsonb?_(length|type|typeof|array_length|query|contains|valid)|st_(x|y|srid|setsrid|makepoint)|point|(ts|tstz|date|num|int[48])range',
    'date_format|datediff|timestampdiff|date_add|date_sub|dateadd|datepart|to_days|last_day|make_date|timezone|time|timestamp',
    'hour|minute|second|quarter|weekday|dayof(week|month|year)|to(String|Date|Year|Month|YYYYMM|YYYYMMDD|StartOf\\w+|U?Int\\d+)',
    'cast|convert|numeric|decimal|varying|n?(var)?char|in|and|or|not|case|when|then|else|any',
  ].join('|')})$`,
  'i',
);

/** The names that an expression calls, or else those that it may read. */
function namesIn(expression: string, called: boolean): string[] {
  return [...expression.matchAll(TOKEN)].flatMap(([, doubled, backquoted, bracketed, bare, call]) => {
    const name =
      doubled?.replaceAll('""', '"') ?? backquoted?.replaceAll('``', '`') ?? bracketed?.replaceAll(']]', ']') ?? bare;
    // Brackets quote a name in one dialect, and hold an array's elements in others.
    const inner = bracketed === undefined ? [] : namesIn(bracketed, called);
    return name !== undefined && called === (call !== undefined) ? [name, ...inner] : inner;
  });
}

/** Adds a generated column to the steps, after all that it reads. Gives the stored columns among those. */
function addSteps(column: Column, all: Column[], steps: Set<Column>): Column[] {
  const read = namesIn(column.expression ?? '', false).flatMap(
    (name) => matchName(name, all, (other) => other.name) ?? [],
  );
  const others = all.filter((other) => other !== column);
  const inputs = read.flatMap((input) =>
    input === column ? [] : input.generated ? addSteps(input, others, steps) : input,
  );
  steps.add(column);
  return inputs;
}

/** Whether both sides compute a column in one way from equal values, which needs no check. */
function isComputedAlike(steps: Column[], inputs: Column[], pairs: ColumnPair[]): boolean {
  return [...steps, ...inputs].every((column) => {
    const { from, to, allowed } = pairs.find((pair) => pair.to === column) ?? {};
    if (!from || !to || !haveSameType(from, to) || from.name !== to.name || from.collation !== to.collation)
      return false;
    if (!to.generated) return !allowed?.includes('coerce');
    return (
      from.expression === to.expression && namesIn(to.expression ?? '', true).every((name) => PORTABLE_CALLS.test(name))
    );
  });
}

function obstacleTo(
  { from, to }: ColumnPair,
  steps: Column[],
  inputs: Column[],
  pairs: ColumnPair[],
): string | undefined {
  if (!canConvert(from.type, to.type)) return `no value of ${to.native} can equal one of ${from.native}`;
  if (steps.some(({ expression }) => expression === undefined)) return 'the server shows no expression for it';
  const absent = inputs.find((input) => !pairs.some((pair) => pair.to === input));
  return absent && `it is computed from ${quoted(absent.name)}, which is not loaded`;
}

/**
 * `pairs` are all that were mapped, and `columns` all that the target has. Fails for a value that nothing can vouch
 * for.
 */
export function planGeneratedCheck(
  pairs: ColumnPair[],
  columns: Column[],
  mayExclude: boolean,
): GeneratedCheck | undefined {
  const [allSteps, allInputs] = [new Set<Column>(), new Set<Column>()];
  const checked = pairs.filter((pair) => {
    const { from, to, allowed } = pair;
    // A row version, or the start of a row's period, is each server's own stamp and no part of the data.
    if (!to.generated || (from.generated && from.expression === undefined && to.expression === undefined)) return false;
    const steps = new Set<Column>();
    const inputs = addSteps(to, columns, steps);
    if (isComputedAlike([...steps], inputs, pairs)) return false;
    const obstacle = obstacleTo(pair, [...steps], inputs, pairs);
    if (obstacle && allowed.includes('coerce')) return false;
    if (obstacle) {
      throw new Failure(
        'COLUMN_MISMATCH',
        `The target generates ${quoted(to.name)}, so the source's values would be dropped, and they cannot be compared: ${obstacle}. ${generatedAdvice(from.name, mayExclude)}`,
        { side: 'target', column: to.name },
      );
    }
    for (const step of steps) allSteps.add(step);
    for (const input of inputs) allInputs.add(input);
    return true;
  });
  if (checked.length === 0) return undefined;
  return {
    pairs: checked,
    checked: checked.map(({ to }) => to),
    inputs: [...allInputs],
    steps: [...allSteps],
    mayExclude,
  };
}
