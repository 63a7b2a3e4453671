import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url));

export interface Block {
  /** `PAGE#ANCHOR`, of the heading above it. */
  section: string;
  language: string;
  /** The name after its language, if it stands for a file. */
  file?: string;
  text: string;
}

/** A call of rowferry, as the shell makes it. */
export interface Call {
  section: string;
  args: string[];
  env: Record<string, string>;
}

const HEADING_OR_BLOCK =
  /^#+ (?<heading>.*)$|^(?<indent> *)(?<fence>```|~~~)(?<info>.*)\n(?<text>[^]*?)^ *\k<fence>$/gm;
/** It calls rowferry, or only sets variables for the calls that follow. */
const IS_EXAMPLE = /(^|[\s/])rowferry(\.js)?\s|^(export .*\n)+$/;

/** No program is on the path, so one that has no function here ends the script. */
const RECORDER = String.raw`set -eu
PATH=$PWD
npm() { :; }
docker() { :; }
rowferry() {
  printf '%s\0' "$section" "$@" $'\1' >&3
  for name in $(compgen -e ROWFERRY_ || :); do printf '%s\0' "$name=${'$'}{!name}" >&3; done
  printf '\2' >&3
}`;

/** As GitHub makes them. */
const anchorOf = (heading: string) =>
  heading
    .toLowerCase()
    .replace(/[^\p{L}\d _-]/gu, '')
    .replaceAll(' ', '-');

export class Page {
  readonly anchors: string[] = [];
  readonly blocks: Block[] = [];
  /** Without its blocks. */
  readonly prose: string;

  constructor(readonly path: string) {
    const whole = readFileSync(join(CHECKOUT, path), 'utf8');
    for (const { groups } of whole.matchAll(HEADING_OR_BLOCK)) {
      const { heading, indent, info, text } = groups!;
      if (heading !== undefined) {
        this.anchors.push(anchorOf(heading));
      } else {
        const [language, file] = info.split(' ');
        const section = `${path}#${this.anchors.at(-1)}`;
        this.blocks.push({ section, language, file, text: text.replace(new RegExp(`^${indent}`, 'gm'), '') });
      }
    }
    this.prose = whole.replace(HEADING_OR_BLOCK, (part) => (part.startsWith('#') ? part : ''));
  }

  /** The content of each block that stands for a file, by name. */
  get files(): Record<string, string> {
    return Object.fromEntries(this.blocks.flatMap(({ file, text }) => (file ? [[file, text]] : [])));
  }

  /** Has bash read the page's examples as one session, with a function that takes notes in place of rowferry. */
  calls(): Call[] {
    const examples = this.blocks.filter(({ language, text }) => language === 'sh' && IS_EXAMPLE.test(text));
    if (examples.length === 0) return [];
    const script = [RECORDER, ...examples.map(({ section, text }) => `section='${section}'\n${text}`)].join('\n');
    const cwd = mkdtempSync(join(tmpdir(), 'rowferry-docs-'));
    mkdirSync(join(cwd, 'dags'));
    const { status, stderr, output } = spawnSync('bash', ['-c', script], {
      cwd,
      env: { PATH: process.env.PATH, HOME: cwd },
      encoding: 'utf8',
      stdio: ['ignore', 'ignore', 'pipe', 'pipe'],
    });
    rmSync(cwd, { recursive: true });
    if (status !== 0 || stderr) throw new Error(`The shell examples of ${this.path} fail: ${stderr}`);
    const ended = (text: string, mark: string) => text.split(mark).slice(0, -1);
    return ended(output[3]!, '\x02').map((record) => {
      const [[section, ...args], variables] = record.split('\x01\0').map((part) => ended(part, '\0'));
      return { section, args, env: Object.fromEntries(variables.map((pair) => pair.split(/=([^]*)/, 2))) };
    });
  }
}

const inDocs = readdirSync(join(CHECKOUT, 'docs'), { recursive: true, encoding: 'utf8' })
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name}`);

export const PAGES = ['README.md', 'CHANGELOG.md', ...inDocs.sort()].map((path) => new Page(path));

/** The page of a path or a section. */
export const pageOf = (place: string) => PAGES.find(({ path }) => path === place.split('#')[0])!;
