import type { Rows } from '../../codec/index.js';
import { Failure, quoted } from '../../errors.js';
import { displayName, NEW } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import { describeCascade } from '../cascades.js';
import type { InnerLink } from './links.js';
import { columnsOf } from './replica.js';
import type { PlacedPair } from './row-writer.js';
import type { WorkTable } from './work-table.js';

const collationOf = ({ native }: Column): string | undefined => / COLLATE (\w+)/.exec(native)?.[1];

/** Some collations treat these letters as others, and they have no accent that normalizing would remove. */
const LETTERS: Record<string, string> = { ß: 's', æ: 'ae', œ: 'oe', ø: 'o', đ: 'd', ł: 'l', ı: 'i' };

/** Returns the value without its case, its accents and its trailing spaces. */
const folded = (value: string | null): string =>
  (value ?? '')
    .normalize('NFKD')
    .toLowerCase()
    .replace(/[\p{M}\p{Cf}\p{Cc}]/gu, '')
    .replace(/[^\0-\x7f]/gu, (letter) => LETTERS[letter] ?? (letter.length > 1 ? '\ufffd' : letter))
    .replace(/s+/g, 's')
    .trimEnd();

/**
 * Tracks the values in a child table that match no parent exactly. The source's collation may still match one to a
 * parent, as it matches `ABC` to `abc`. A target with another collation then cannot tell which rows an action has
 * reached.
 */
export class InexactReferences {
  /**
   * The values, by their folded forms. They are read when the first action needs them, and later writes add to them.
   */
  #known: Map<string, Rows[number]> | undefined;

  private constructor(
    private readonly link: InnerLink,
    private readonly referring: PlacedPair[],
    private readonly referred: PlacedPair[],
  ) {}

  /** Returns undefined if the target compares the key's values as the source does. */
  static of(link: InnerLink, referring: PlacedPair[], referred: PlacedPair[]): InexactReferences | undefined {
    const differs = ({ from, to }: PlacedPair): boolean =>
      from.type.kind === 'text' && collationOf(from) !== collationOf(to);
    return [...referring, ...referred].some(differs) ? new InexactReferences(link, referring, referred) : undefined;
  }

  #idOf(values: Rows[number]): string {
    const isBinary = (i: number): boolean => collationOf(this.referring[i].from)?.endsWith('_bin') ?? true;
    return JSON.stringify(values.map((value, i) => (isBinary(i) ? value?.trimEnd() : folded(value))));
  }

  /** `rows` is a FROM item with the alias `NEW`. */
  async #read(rows: string, into: Map<string, Rows[number]>): Promise<void> {
    const { sql, target } = this.link.child.context;
    const columns = columnsOf(this.referring);
    const found = await target.session
      .query(`SELECT DISTINCT ${columns.map((column) => sql.column(NEW, column)).join(', ')}
      FROM ${rows} WHERE ${sql.present(NEW, columns)} AND NOT EXISTS (
        SELECT 1 FROM ${sql.table(this.link.key.parent)} p WHERE ${sql.sameKey('p', columnsOf(this.referred), NEW, columns)})`);
    for (const values of found) into.set(this.#idOf(values), values);
  }

  async #readAll(): Promise<Map<string, Rows[number]>> {
    const { child } = this.link;
    const known = this.#known ?? new Map<string, Rows[number]>();
    if (!this.#known) child.afterWrite.push((staged) => this.#read(staged, known));
    this.#known = known;
    known.clear();
    await this.#read(`${child.context.sql.table(child.plan.table)} ${NEW}`, known);
    return known;
  }

  /**
   * Fails if one of the values may refer to a parent in the work table. Call it while the target still has those
   * parents.
   */
  async refuseAmong(work: WorkTable, columns: Column[]): Promise<void> {
    const { key, child } = this.link;
    const { sql, target } = child.context;
    const known = this.#known ?? (await this.#readAll());
    if (known.size === 0) return;
    const parents = await target.session.query(
      `SELECT ${columns.map((column) => sql.column('w', column)).join(', ')} FROM ${work.sql} w`,
    );
    const find = (): Rows[number] | undefined => parents.map((values) => known.get(this.#idOf(values))).find(Boolean);
    if (!find()) return;
    // The rows that held the value may have gone since it was read.
    await this.#readAll();
    const inexact = find();
    if (!inexact) return;
    const { name } = child.plan.source;
    throw new Failure(
      'KEY_CONFLICT',
      `${describeCascade({ ...key, table: name })} A row holds ${quoted(inexact.join(', '))}, which only the source's collation takes for its parent's key, so the target cannot do the same. Add --recopy ${displayName(name)}. To keep this from happening again, spell such values in the source as their parents do.`,
      { side: 'source', table: displayName(name) },
    );
  }
}
