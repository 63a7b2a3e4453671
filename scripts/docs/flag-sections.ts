import { code, table } from './markdown.js';

export interface Flag {
  /** The flag as the help text shows it. */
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

/** Each flag has a row in the first section that has it. Later sections link to that one. */
export class FlagSections {
  readonly #firstListings = new Map<string, { title: string; flag: Flag }>();

  /** `columns` are the headings between the flag and its default. */
  constructor(private readonly columns: string[]) {}

  /** The paragraphs of a section. */
  write(title: string, flags: Flag[]): string[] {
    const shared = flags.filter((flag) => this.#firstListings.has(identity(flag)));
    const own = flags.filter((flag) => !shared.includes(flag));
    for (const flag of own) this.#firstListings.set(identity(flag), { title, flag });
    return [
      own.length > 0 && table(['Flag', ...this.columns, 'Default', 'Meaning'], own.map(rowOf)),
      shared.length > 0 && `It ${own.length > 0 ? 'also takes' : 'takes'} ${this.#pointers(shared, flags)}.`,
    ].filter((paragraph) => paragraph !== false);
  }

  #pointers(shared: Flag[], all: Flag[]): string {
    const whole: string[] = [];
    const parts: string[] = [];
    const namesByTitle = new Map<string, string[]>();
    for (const flag of shared) {
      const title = this.#firstListings.get(identity(flag))?.title ?? '';
      namesByTitle.set(title, [...(namesByTitle.get(title) ?? []), code(flag.name)]);
    }
    for (const [title, names] of namesByTitle) {
      // A flag that this section describes in its own words still counts as one that it takes.
      const isWhole = [...this.#firstListings.values()].every(
        (first) => first.title !== title || all.some(({ name }) => name === first.flag.name),
      );
      if (isWhole) whole.push(link(title));
      else parts.push(`from ${link(title)} ${names.join(', ')}`);
    }
    return [...(whole.length > 0 ? [`the flags under ${whole.join(', ')}`] : []), ...parts].join('; and ');
  }
}
