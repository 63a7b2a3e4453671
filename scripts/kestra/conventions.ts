import { DEFAULT_IMAGE } from '../../plugin/executors/container-options.js';
import { GRACE_MS } from '../../plugin/executors/executor.js';
import { WITH_OWN_KEY } from '../../plugin/flow/aws-settings.js';
import { PASSWORD_IN_STRING, PASSWORD_IN_URL } from '../../plugin/flow/job-settings.js';
import { ESCAPED_TAG_BRACE } from '../../plugin/kestra/compiler/helpers.js';
import { LONGEST_SETTING_BYTES } from '../../plugin/run/variables.js';
import { FILES_LOST, SECRET_PREFIX } from '../../runner/job/client-environment.js';
import { JOB_KINDS } from '../../runner/job/kinds.js';
import { block, literal, sourceFile } from './java-text.js';

/** Java has no `[^]`, and its `$` also matches before a last line break. */
function pattern({ source, ignoreCase }: RegExp): string {
  const translated = source.replaceAll('[^]', String.raw`[\s\S]`).replaceAll('$', String.raw`\z`);
  return `Pattern.compile(${literal(`${ignoreCase ? '(?i)' : ''}${translated}`)})`;
}

const mapOf = (entries: string[][]): string =>
  `Map.of(${entries.map(([key, code]) => `${literal(key)}, ${code}`).join(', ')})`;

function repeatableWith(): string {
  const patterns = (all: Record<string, RegExp>): string =>
    mapOf(Object.entries(all).map(([name, one]) => [name, pattern(one)]));
  return mapOf(
    JOB_KINDS.flatMap(({ command, repeatableWith: list }) =>
      list ? [[command, `List.of(${list.map(patterns).join(', ')})`]] : [],
    ),
  );
}

/** The Java source of the constants that the plugin shares with `flow run`. */
export function conventionsClass(): string {
  const constants = {
    'String DEFAULT_IMAGE': literal(DEFAULT_IMAGE),
    'String FILES_LOST': literal(FILES_LOST),
    'String SECRET_PREFIX': literal(SECRET_PREFIX),
    'String ESCAPED_BRACE': literal(ESCAPED_TAG_BRACE),
    'int LONGEST_SETTING_BYTES': literal(LONGEST_SETTING_BYTES),
    'Duration GRACE': `Duration.ofMillis(${GRACE_MS})`,
    'Map<String, String> WITH_OWN_KEY': `Map.of(${Object.entries(WITH_OWN_KEY).flat().map(literal).join(', ')})`,
    'Map<String, List<Map<String, Pattern>>> REPEATABLE_WITH': repeatableWith(),
    'List<Pattern> PASSWORD_IN_ADDRESS': `List.of(${[PASSWORD_IN_URL, PASSWORD_IN_STRING].map(pattern).join(', ')})`,
  };
  const members = Object.entries(constants).map(([head, value]) => `static final ${head} = ${value};`);
  const imports = ['java.time.Duration', 'java.util.List', 'java.util.Map', 'java.util.regex.Pattern'];
  return sourceFile(imports, block('final class Conventions', members));
}
