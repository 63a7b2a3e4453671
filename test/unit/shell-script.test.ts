import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { renderDeep } from '../../plugin/flow/render.js';
import { commandLineOf, withValuesInEnvironment } from '../../plugin/flow/shell-script.js';

const X = `a  'b' "c" \\ $HOME $(echo run) \`echo run\` * ;\n#`;
const scope = { values: { inputs: { x: X }, vars: { words: 'one two' } }, secrets: new Map() };

function printed(command: string, shell: string): string {
  const written = { commands: [command.replaceAll('<x>', '{{ inputs.x }}')], interpreter: [shell, '-c'] };
  const rendered = renderDeep(withValuesInEnvironment(written), scope);
  const [program, ...args] = commandLineOf(rendered);
  return execFileSync(program, args, { env: { ...process.env, ...(rendered.env as object) }, encoding: 'utf8' });
}

test.for([
  ['printf [%s] <x>', `[${X}]`],
  ['printf [%s] a<x>b<x>', `[a${X}b${X}]`],
  [`printf [%s] "it's <x>" 'say "<x>"'`, `[it's ${X}][say "${X}"]`],
  [`printf [%s] \\' <x> \\" <x>`, `['][${X}]["][${X}]`],
  [`printf [%s] 'a\\' <x> "a\\"<x>" "\\\\" <x>`, `[a\\][${X}][a"${X}][\\][${X}]`],
  [`printf [%s] 'a\\\\' <x> "\\'<x>" '$<x>'`, `[a\\\\][${X}][\\'${X}][$${X}]`],
  [`printf [%s] "$(printf %s <x>'<x>') <x>"`, `[${X}${X} ${X}]`],
  [`# it's a comment\\\nprintf [%s] a#'<x>' # <x>`, `[a#${X}]`],
  [`case a in a) (printf [%s] "(<x>" ')' <x>);; esac`, `[(${X}][)][${X}]`],
  [`printf [%s] "<<" '\`' "a # '" <x>`, `[<<][\`][a # '][${X}]`],
  ['printf [%s] "${NONE:-a}$NONE" ${NONE:-"}"} \\$<x>', `[a][}][$${X}]`],
  ['printf [%s] {{ vars.words }}', '[one][two]'],
])('a value is one word in %s', ([command, text]) => {
  expect(['sh', 'bash'].map((shell) => printed(command, shell))).toEqual([text, text]);
});

test.for([
  'cat <<E\n<x>\nE',
  'echo $((<x>))',
  'echo `echo <x>`',
  'echo ${A:-<x>}',
  'echo $<x>',
  'echo "\\<x>"',
  "echo $'<x>'",
])('a value is refused where the shell might not take it as text: %s', (command) =>
  expect(() => printed(command, 'sh')).toThrow('an expression after'),
);

test('a quote or a here-document goes on into the next command', () => {
  const rewritten = (...commands: string[]) => withValuesInEnvironment({ commands }).commands.at(-1);
  expect(rewritten("echo 'a", "{{ inputs.x }}'")).toBe(`'"\${FLOW_VALUE_1}"''`);
  expect(() => rewritten("cat <<'E'", '{{ inputs.x }}')).toThrow('an expression after <<');
});
