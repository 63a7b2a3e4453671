import * as z from 'zod/mini';
import { choice, field, names, text } from './fields.js';

/** The settings that choose and name the tables of a job over whole schemas. The aliases are MigratorXpress's. */
// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- the job's type is inferred from this
export function selectionShape() {
  return {
    sourceSchema: field(z.optional(names()), {
      aliases: ['source_schema_name'],
      neverBlank: true,
      value: 'a,b%',
      about: "schemas, by name or LIKE pattern (default: all; on MySQL, the URL's database)",
    }),
    targetSchema: text({
      aliases: ['target_schema_name'],
      neverBlank: true,
      value: 'name',
      about: "one schema for all the tables (default: as in the source, with the target's default for the source's)",
    }),
    includeTables: field(z.optional(names()), {
      name: 'tables',
      aliases: ['include_tables'],
      neverBlank: true,
      value: 'a,b%',
      about: 'only these tables, by name or LIKE pattern',
    }),
    excludeTables: field(z.optional(names()), {
      aliases: ['exclude_tables'],
      neverBlank: true,
      value: 'a,b%',
      about: 'leave out these tables',
    }),
    nameCase: field(z.optional(choice(['keep', 'lower', 'upper'])), {
      value: 'case',
      about: 'names in the target: keep (default), lower or upper',
    }),
  };
}

export type SchemaSelection = z.output<z.ZodMiniObject<ReturnType<typeof selectionShape>>>;

/** SQL's LIKE in any letter case, with `*` and `?` as further spellings of `%` and `_`. */
export function likePattern(pattern: string): RegExp {
  const source = pattern.replace(/\\([^])|[*%]+|[?_\\^$.+()[\]{}|]/g, (mark, escaped?: string) => {
    if (escaped === undefined && /[*%?_]/.test(mark)) return /[?_]/.test(mark) ? '.' : '.*';
    return `\\u{${(escaped ?? mark).codePointAt(0)!.toString(16)}}`;
  });
  return new RegExp(`^${source}$`, 'isu');
}
