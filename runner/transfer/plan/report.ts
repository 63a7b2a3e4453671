import type { Chunk } from '../../engines/api/index.js';
import type { Log } from '../../log/index.js';
import type { SourcePlan } from '../../read/index.js';
import type { Load, Strategy, TargetPlan } from '../model.js';
import type { RunSpec, TransferSpec } from '../spec.js';

export function reportColumns(
  log: Log,
  { write, run }: TransferSpec,
  source: SourcePlan,
  { pairs, existing, format, generated: check }: TargetPlan,
): void {
  log.info(`Source Table : ${source.label}`);
  log.info(`Load Mode : ${write.mode}`);
  log.info(`Columns Map Method : ${write.mapMethod ?? 'Position'}`);
  for (const { from, to } of pairs) {
    log[run.purpose === 'dry-run' ? 'info' : 'debug'](
      `Column : ${from.name} ${from.native} -> ${to.name} ${to.native}${to.nullable ? '' : ' NOT NULL'}`,
    );
  }
  const generated = existing?.columns.filter((column) => column.generated).map(({ name }) => name) ?? [];
  if (generated.length > 0) log.info(`Left to the target, which generates them : ${generated.join(', ')}`);
  if (check) {
    const names = check.pairs.map(({ from }) => from.name).join(', ');
    const advice = check.mayExclude ? '; --excludecolumns skips that' : '';
    log.info(
      `Compared with what the target generates : ${names} (each row is sent to it once more, which is slower${advice})`,
    );
  }
  if (existing?.onInsert.length) log.info(`On insert, the target has : ${existing.onInsert.join(', ')}`);
  log.info(`Wire Format : ${format.name}${format.raw ? ', passed through' : ''}`);
}

interface Route {
  route: string;
  reason: string;
}

function reportRoute(log: Log, { route, reason }: Route): void {
  log.info(`Publish Route : ${route} (${reason})`, { route });
}

/** Notes that a load takes another route than the planned one. */
export function changeRoute({ log, progress }: Pick<Load, 'log' | 'progress'>, instead: Route): void {
  progress.route = instead.route;
  reportRoute(log, instead);
}

export function reportStrategy(log: Log, run: RunSpec, { loader, publisher }: Strategy, chunks: Chunk[]): void {
  if (run.purpose === 'dry-run') chunks.forEach(({ label }, i) => log.info(`Chunk ${i} : ${label}`));
  log[loader.showsPartialLoad ? 'warn' : 'info'](`Load Way : ${loader.way} (${loader.reason})`);
  reportRoute(log, publisher);
  for (const { level, text } of publisher.notes ?? []) log[level](text);
}
