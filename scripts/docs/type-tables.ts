import type { EngineTypes } from './engine-types.js';
import { code, merged, table } from './markdown.js';
import { NEUTRAL_SAMPLES, neutralName, rangeOf } from './neutral-types.js';

/** A type has one row if all kinds of server read it alike, and otherwise a row for each reading. */
function readings(native: string, servers: EngineTypes['servers']): string[][] {
  const rows = merged(
    Object.entries(servers).flatMap(([title, server]) => {
      const type = server.read(native);
      return type ? [[title, neutralName(type), rangeOf(type)]] : [];
    }),
  );
  const all = Object.keys(servers).join(', ');
  return rows.map(([titles, ...rest]) => [titles === all ? code(native) : `${code(native)} (${titles})`, ...rest]);
}

export function typeTables({ natives, servers }: EngineTypes): string {
  const placeOf = (native: string): number => {
    const kinds = Object.values(servers).map((server) => server.read(native)?.kind);
    return NEUTRAL_SAMPLES.findIndex(({ kind }) => kinds.includes(kind));
  };
  const read = natives.toSorted((a, b) => placeOf(a) - placeOf(b)).flatMap((native) => readings(native, servers));
  const created = NEUTRAL_SAMPLES.map((type) => [
    neutralName(type),
    ...Object.values(servers).map((server) => code(server.create(type))),
  ]);
  const titles = Object.keys(servers);
  return [
    'Each type is read as a [neutral type](../values.md#neutral-types). Sizes are examples.',
    table(['Type', 'Read as', 'Range'], merged(read)),
    'For a column from another engine, Create makes:',
    table(['Neutral type', ...(titles.length > 1 ? titles : ['Created as'])], merged(created)),
  ].join('\n\n');
}
