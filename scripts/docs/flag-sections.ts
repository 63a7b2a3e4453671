import { code, table } from './markdown.js';

export interface Flag {
  /** As help shows it. */
  name: string;
  /** The placeholder of its value. */
  value?: string;
  /** A cell for each of the table's own columns. */
  cells: string[];
  default: string;
  meaning: string;
}

const identity = (flag: Flag): string => JSON.stringify([flag.name, flag.default, flag.meaning]);

const link = (title: string): string => `[${title}](#${title.toLowerCase().replaceAll(' ', '-')})`;

const rowOf = ({ name, value, cells, ...flag }: Flag): string[] => [
  code(value ? `${name} ${value}` : name),
  ...cells,
  flag.default,
  flag.meaning,
];

/** Each flag has a row in the first section that has it, to which later sections point. */
export class FlagSections {
  readonly #homes = new Map<string, { title: string; flag: Flag }>();

  /** `columns` stand between a flag and its default. */
  constructor(private readonly columns: string[]) {}

  /** The paragraphs of a section. */
  write(title: string, flags: Flag[]): string[] {
    const shared = flags.filter((flag) => this.#homes.has(identity(flag)));
    const own = flags.filter((flag) => !shared.includes(flag));
    for (const flag of own) this.#homes.set(identity(flag), { title, flag });
    return [
      own.length > 0 && table(['Flag', ...this.columns, 'Default', 'Meaning'], own.map(rowOf)),
      shared.length > 0 && `It ${own.length > 0 ? 'also takes' : 'takes'} ${this.#pointers(shared, flags)}.`,
    ].filter((paragraph) => paragraph !== false);
  }

  #pointers(shared: Flag[], all: Flag[]): string {
    const titleOf = (flag: Flag): string => this.#homes.get(identity(flag))!.title;
    const whole: string[] = [];
    const parts: string[] = [];
    for (const title of new Set(shared.map(titleOf))) {
      const names = shared.filter((flag) => titleOf(flag) === title).map(({ name }) => code(name));
      // A flag that this section words in another way is not missing.
      const isWhole = [...this.#homes.values()].every(
        (home) => home.title !== title || all.some(({ name }) => name === home.flag.name),
      );
      if (isWhole) whole.push(link(title));
      else parts.push(`from ${link(title)} ${names.join(', ')}`);
    }
    return [...(whole.length > 0 ? [`the flags under ${whole.join(', ')}`] : []), ...parts].join('; and ');
  }
}
