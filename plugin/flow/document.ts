import { type Document, isAlias, isMap, isScalar, isSeq, LineCounter, type Node, parseDocument, visit } from 'yaml';
import { Failure, messageOf, quoted } from '../../runner/errors.js';
import { readTextFile } from '../../runner/job/index.js';
import type { Path } from './expression.js';

const DEEPEST = 64;
const TOO_DEEP = `It nests deeper than ${DEEPEST}`;
/** These limits apply to the document with every alias written out. */
const MOST_VALUES = 200_000;
const MOST_CHARACTERS = 10_000_000;

/** These replace the parser's messages that are meant for a programmer, or that quote what may be a password. */
const SYNTAX_ERRORS: Record<string, string> = {
  RESOURCE_EXHAUSTION: TOO_DEEP,
  MULTIPLE_DOCS: 'A file holds one flow. Remove this --- and what follows it',
  TAG_RESOLVE_FAILED: 'Put a value that starts with ! in quotes',
};

interface Size {
  values: number;
  characters: number;
  depth: number;
}

export interface Problem {
  path: Path;
  message: string;
}

/** A flow's YAML as plain data, which remembers where each part was written. */
export class FlowDocument {
  readonly data: unknown;
  readonly #document: Document;
  readonly #lines = new LineCounter();

  constructor(
    readonly file: string,
    text: string,
  ) {
    this.#document = parseDocument(text.replace(/\r(?!\n)/g, '\n'), {
      lineCounter: this.#lines,
      merge: true,
      prettyErrors: false,
      logLevel: 'error',
      // Other schemas would turn some values into dates, sets or bytes, which are not plain data.
      schema: 'core',
      resolveKnownTags: false,
      // The parser's own check for repeated keys takes quadratic time, so it is turned off.
      uniqueKeys: false,
    });
    const { errors, warnings } = this.#document;
    const error = errors[0] ?? warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED');
    const unseen = error ? text.search(/(?<=^|[ :-])\u00a0/m) : -1;
    if (unseen >= 0) this.#refuse(unseen, 'This is a no-break space. Type a plain one');
    if (error) this.#refuse(error.pos[0], SYNTAX_ERRORS[error.code] ?? error.message);
    this.#checkShape();
    try {
      this.data = this.#document.toJS({ maxAliasCount: -1 });
    } catch (cause) {
      this.#refuse(0, messageOf(cause));
    }
  }

  static async read(file: string): Promise<FlowDocument> {
    return new FlowDocument(file, await readTextFile(file, 'the flow'));
  }

  /** Measures the document without expanding its aliases, and keeps each scalar as it was typed. */
  #checkShape(): void {
    const anchors = new Map<string, Size | undefined>();
    const measure = (node: unknown, level: number): Size => {
      const at = (node as Node | null)?.range?.[0] ?? 0;
      if (level > DEEPEST) this.#refuse(at, TOO_DEEP);
      if (isAlias(node)) {
        const problem = anchors.has(node.source)
          ? 'lies inside its own anchor, which makes a cycle'
          : 'has no anchor before it';
        return anchors.get(node.source) ?? this.#refuse(at, `The alias *${node.source} ${problem}`);
      }
      const anchor = (node as Node | null)?.anchor;
      if (anchor) anchors.set(anchor, undefined);
      const children = isMap(node)
        ? node.items.flatMap(({ key, value }) => [key, value])
        : isSeq(node)
          ? node.items
          : [];
      const size = { values: 1, characters: isScalar(node) ? (node.source?.length ?? 0) : 0, depth: 1 };
      for (const child of children.map((item) => measure(item, level + 1))) {
        size.values += child.values;
        size.characters += child.characters;
        size.depth = Math.max(size.depth, child.depth + 1);
      }
      if (size.values > MOST_VALUES) this.#refuse(at, `With its aliases written out it has over ${MOST_VALUES} values`);
      if (size.characters > MOST_CHARACTERS)
        this.#refuse(at, `With its aliases written out it has over ${MOST_CHARACTERS} characters`);
      if (size.depth > DEEPEST) this.#refuse(at, TOO_DEEP);
      if (anchor) anchors.set(anchor, size);
      return size;
    };
    measure(this.#document.contents, 0);
    visit(this.#document, {
      // YAML would read the password 007 as 7, and a long id as a nearby double.
      Scalar(_, node) {
        if (typeof node.value === 'number' && String(node.value) !== node.source) node.value = node.source;
      },
      Map: (_, { items }) => {
        const names = new Set<unknown>();
        for (const { key } of items) {
          if (isMap(key)) this.#refuse(key.range![0] - 1, 'Put a value that starts with {{ in quotes');
          if (isScalar(key) && key.source !== '<<' && names.size === names.add(key.source).size)
            this.#refuse(key.range![0], `${quoted(key.source ?? '')} is given twice`);
        }
      },
    });
  }

  #refuse(offset: number, message: string): never {
    throw new Failure('CONFIGURATION', `${this.#position(offset)}: ${message}.`);
  }

  #position(offset: number): string {
    const { line, col } = this.#lines.linePos(offset);
    return `${this.file}:${line}:${col}`;
  }

  /**
   * Formats a problem as `file:line:column: message`. The position is that of the deepest part of its path that is in
   * the file.
   */
  describe({ path, message }: Problem): string {
    let node: unknown = this.#document.contents;
    let offset = (node as Node | null)?.range?.[0] ?? 0;
    for (const step of path) {
      if (isAlias(node)) node = node.resolve(this.#document);
      const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && String(key.value) === step) : undefined;
      const item = isSeq(node) ? node.items[step as number] : pair?.key;
      if (!item) break;
      offset = (item as Node).range![0];
      node = pair ? pair.value : item;
    }
    return `${this.#position(offset)}: ${message}`;
  }
}
