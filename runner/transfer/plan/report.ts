import type { Chunk } from '../../engines/api/chunk.js';
import type { TransferJob } from '../../job/transfer.js';
import type { Log } from '../../log/log.js';
import type { SourcePlan } from '../../read/source-plan.js';
import type { Routing } from './decide.js';
import type { TargetPlan } from './target-plan.js';

export function reportColumns(
  log: Log,
  job: TransferJob,
  source: SourcePlan,
  { pairs, existing, format, generated: check }: TargetPlan,
): void {
  log.info(`Source Table : ${source.label}`);
  log.info(`Load Mode : ${job.loadMode}`);
  log.info(`Columns Map Method : ${job.mapMethod ?? 'Position'}`);
  for (const { from, to } of pairs) {
    log[job.dryRun ? 'info' : 'debug'](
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
  log.info(`Degree of parallelism was computed to ${source.readers}`);
}

export function reportRouting(log: Log, job: TransferJob, routing: Routing, chunks: Chunk[]): void {
  if (job.dryRun) chunks.forEach(({ label }, i) => log.info(`Chunk ${i} : ${label}`));
  log[routing.way === 'chunk' ? 'warn' : 'info'](`Load Way : ${routing.way} (${routing.wayReason})`);
  log.info(`Publish Route : ${routing.route} (${routing.routeReason})`);
  if (!routing.handover) return;
  const { how, gap, effects, bypasses } = routing.handover;
  if (effects.length > 0) log.info(`On insert, the target has : ${effects.join(', ')}`);
  if (bypasses.length > 0) log.warn(`The new rows do not reach : ${bypasses.join(', ')}`);
  if (routing.way !== 'chunk')
    log[gap ? 'warn' : 'info'](`Publish Step : ${how} (${gap ? `not atomic: ${gap}` : 'atomic'})`);
}
