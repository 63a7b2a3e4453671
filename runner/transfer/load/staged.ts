import { recorderOf } from '../../state/index.js';
import type { Probe } from '../facts.js';
import { requireCount } from '../failures.js';
import type { Load, Loader } from '../model.js';
import { canRollBack, openWork, storedRunOf } from '../work-table.js';
import { writeChunks } from './chunk-writers.js';

export const MISSING_GRANT_TO_STAGE: Probe<string | undefined> = ({ ledger }) => ledger.missingGrantForStaging();

export const KEYS_ARE_REQUIRED: Probe<boolean> = async ({ target }) => (await target.requiresPrimaryKeys?.()) ?? false;

async function verifyStaged(load: Load): Promise<void> {
  const { target, dialect, plan, progress } = load;
  const { destination: work, publisher } = plan;
  await (await recorderOf(load.ledger))?.verifyRun(work, plan.chunkCount, progress.tally.rows);
  // A server that crashed and came back may have emptied the work table. A copy that can be rolled back would show
  // that.
  if (publisher.kind === 'bulk' && !publisher.shadow && canRollBack(load)) return;
  const [[count]] = await target.query(`SELECT ${dialect.countAll} FROM ${dialect.table(work)}`);
  requireCount(plan.table, Number(count), progress.tally.rows, 'the work table holds');
}

/**
 * Gives each reader a writer, which commits chunk by chunk into a work table. Nobody sees the rows until they are
 * published.
 */
export function stagedLoader(reason: string, missingGrant: string | undefined): Loader {
  return {
    way: 'staged',
    reason,
    missingGrant,
    async run(load) {
      const { storedRun, standby } = load.plan;
      const hasSession = standby?.isTaken === false;
      const creating = storedRun ? undefined : openWork(load, storedRunOf(load, 'loading'));
      // The writers may connect meanwhile, unless they could take the last connection from the session that creates.
      if (!hasSession) await creating;
      await Promise.all([
        creating,
        writeChunks(
          load,
          creating?.catch(() => {}),
        ),
      ]);
    },
    verify: verifyStaged,
  };
}
