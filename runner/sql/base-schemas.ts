import type { Schemas } from '../engines/api/index.js';

type OwnMember = 'spelling' | 'listSchemas' | 'describe' | 'foreignKeys' | 'naming' | 'ddl' | 'publishLinked';

/** What holds for most engines. Each engine's `Schemas` spreads this and overrides the rest. */
export const baseSchemas: Omit<Schemas, OwnMember> = {
  schemaIsDatabase: false,
  isBare: false,
  bornWith: [],
  boundsUniqueKeys: false,
  defersCycles: false,
  keysToRelatives: () => Promise.resolve([]),
  profile: (_source, _table, columns) => Promise.resolve(columns),
};
