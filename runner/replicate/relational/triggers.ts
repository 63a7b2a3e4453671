import type { Applying, ForeignKey, Syntax, TableName, Target, Trigger } from '../../engines/api/index.js';
import { loadEngine } from '../../engines/index.js';
import { Failure, quoted } from '../../errors.js';
import type { Connected } from '../../runtime/index.js';
import { describeAll, loadSchemas } from '../../schemas/index.js';
import { changesReferrers, displayName, isSameTable } from '../../sql/index.js';
import type { SelectedTable } from '../pipeline.js';
import type { TableDestination } from './destination.js';
import { isNamed, NAME, type TableWrite, writesIn } from './trigger-writes.js';

/*
 * The log holds what the source's triggers did, so the target's triggers must not change the pipeline's rows. A change
 * to the row that fires a trigger is found by reading that row back. A change to other rows can only be found in the
 * trigger's code.
 */

export interface TriggeredTable extends TableDestination {
  /** The other objects of the source's table, such as its triggers, as in `TableSchema.others`. */
  inSource: string[];
  /** A cascade updates rows of the table that the log does not hold, so there is nothing to compare those rows with. */
  isUpdatedUnseen: boolean;
}

const ASSIGNMENT = new RegExp(`(?:^|[;,]|\\b(?:BEGIN|THEN|ELSE|SET))\\s*NEW\\.(${NAME})\\s*:?=([^;,]*)`, 'gi');
const CLOCK = /\b(now|current_timestamp|localtimestamp|(clock|statement|transaction|utc)_timestamp|sysdate)\b/i;
const CONDITION = /\b(if|case|coalesce|ifnull)\b/i;

export const isSetBy = ({ code }: Trigger, column: string): boolean =>
  [...code.matchAll(ASSIGNMENT)].some(([, name]) => isNamed(name, column));

export function triggeredTable(
  destination: TableDestination,
  { name, facts }: SelectedTable,
  cascades: ForeignKey[],
): TriggeredTable {
  const updates = ({ onUpdate, onDelete }: ForeignKey): boolean =>
    changesReferrers(onUpdate) || onDelete === 'SET NULL';
  const isUpdatedUnseen = cascades.some((key) => isSameTable(key.table, name) && updates(key));
  return { ...destination, inSource: facts.others, isUpdatedUnseen };
}

export const applyingOf = async ({ endpoint }: Connected<Target>): Promise<Applying | undefined> =>
  (await loadEngine(endpoint.engine)).applying?.();

export function turnOff(triggers: Trigger[]): string {
  const labels = [...new Set(triggers.map(({ label }) => label))].join(', ');
  const statements = triggers.flatMap(({ disable }) => disable ?? []);
  const how = statements.length > 0 ? ` In the target, run: ${statements.join('; ')}; then run this again.` : '';
  return `Do without ${labels} until the cut-over.${how}`;
}

function writtenBy(
  { schema, name, ifColumn }: TableWrite,
  { aliases = [] }: Trigger,
  all: TriggeredTable[],
): TableDestination | undefined {
  const isMeant = (table: TableName): boolean =>
    isNamed(name, table.name) && (!schema || isNamed(schema, table.schema));
  return all.find(({ table, columns }) =>
    isMeant(table)
      ? !ifColumn || columns.some((column) => isNamed(ifColumn, column))
      : aliases.some((alias) => isMeant(alias.name) && isSameTable(alias.table, table)),
  );
}

/** Returns what the trigger would do to the pipeline's rows, as far as its code shows. */
function harmOf(trigger: Trigger, own: TriggeredTable, all: TriggeredTable[], { lexeme }: Syntax): string | undefined {
  // Comments and strings are blanked. Opaque code may run its strings as statements, so there they are kept.
  const code = trigger.code.replace(lexeme, (text, comment?: string) =>
    !comment && (trigger.isOpaque || /^["`]/.test(text)) ? text : ' ',
  );
  for (const write of writesIn(code)) {
    const written = writtenBy(write, trigger, all);
    if (written) return `writes to ${displayName(written.table)}, whose rows come from the source`;
  }
  for (const [, name, value] of code.matchAll(ASSIGNMENT)) {
    const column = own.columns.find((candidate) => isNamed(name, candidate));
    const isHarmful = (own.isUpdatedUnseen && trigger.firesOnUpdate) || (CLOCK.test(value) && !CONDITION.test(code));
    if (column && isHarmful) return `sets ${quoted(column)}, whose values come from the source`;
  }
  if (trigger.isOpaque && all.length > 1 && own.inSource.includes(trigger.label))
    return "is the source's too, and may repeat changes that the log holds. Its code does not show what it writes";
}

/** Lists the triggers for an engine that reports only their names. */
async function namedTriggers({ endpoint, session }: Connected<Target>, tables: TableName[]): Promise<Trigger[]> {
  const schemas = tables.map(({ schema }) => schema);
  const described = await describeAll(session, await loadSchemas(endpoint.engine), schemas);
  return described.tables
    .filter(({ name }) => tables.some((table) => isSameTable(table, name)))
    .flatMap(({ name, others }) =>
      others
        .filter((label) => label.startsWith('trigger '))
        .map((label) => ({ table: name, label, code: '', isOpaque: true, firesOnUpdate: true })),
    );
}

export async function triggersOf(target: Connected<Target>, tables: TableName[]): Promise<Trigger[]> {
  if (tables.length === 0) return [];
  return (await applyingOf(target))?.triggers(target.session, tables) ?? namedTriggers(target, tables);
}

/** Fails if the code of one of the triggers shows that it does harm. `tables` are all those of the pipeline. */
export function refuseHarmful(triggers: Trigger[], tables: TriggeredTable[], syntax: Syntax): void {
  const harms = triggers.map((trigger) => {
    const own = tables.find(({ table }) => isSameTable(table, trigger.table));
    return own && harmOf(trigger, own, tables, syntax);
  });
  const first = harms.findIndex(Boolean);
  if (first < 0) return;
  const { label, table } = triggers[first];
  throw new Failure(
    'AFFECTS_OTHER_TABLES',
    `The target's ${label} on ${displayName(table)} ${harms[first]}. ${turnOff(triggers.filter((_, i) => harms[i]))}`,
    { side: 'target', table: displayName(table) },
  );
}
