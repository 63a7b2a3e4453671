import * as z from 'zod/mini';
import { patternFor } from '../patterns.js';
import { choice, field, names, text } from './fields.js';

/** The settings that choose and name the tables of a job over whole schemas. The aliases are MigratorXpress's. */
// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- the job's type is inferred from this
export function selectionShape() {
  return {
    sourceSchema: field(z.optional(names()), {
      aliases: ['source_schema_name'],
      neverBlank: true,
      value: 'a,b%',
      about: "the source's schemas, by name or LIKE pattern (default: all; on MySQL, the URL's database)",
    }),
    targetSchema: text({
      aliases: ['target_schema_name'],
      neverBlank: true,
      value: 'name',
      about:
        "one schema in the target for all the tables (default: each keeps its schema, and the source's default schema becomes the target's)",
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
      about: 'the letter case of names in the target: keep (default), lower or upper',
    }),
  };
}

export type SchemaSelection = z.output<z.ZodMiniObject<ReturnType<typeof selectionShape>>>;

/** Matches as SQL's LIKE does, in any letter case. `*` and `?` are further spellings of `%` and `_`. */
export function likePattern(pattern: string): RegExp {
  const source = pattern.replace(/\\([^])|[*%]+|[?_\\^$.+()[\]{}|]/g, (mark, escaped?: string) => {
    if (escaped === undefined && /[*%?_]/.test(mark)) return /[?_]/.test(mark) ? '.' : '.*';
    return patternFor(escaped ?? mark);
  });
  return new RegExp(`^${source}$`, 'isu');
}
