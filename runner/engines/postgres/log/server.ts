import { notNull } from '../../../codec/index.js';
import { Unavailable } from '../../../connection/index.js';
import type { PostgresSession } from '../session.js';
import { quote } from '../sql.js';
import type { Slot } from './slot.js';

/** Lists the reasons why the server or the account cannot serve the slot, each with its fix. */
export async function serverFaults(session: PostgresSession, slot: Slot, isNew: boolean): Promise<string[]> {
  const state = await slot.state();
  const [[level, standby, login, mayReplicate, slots, usedSlots, senders, usedSenders]] = notNull(
    await session.query(`
    SELECT current_setting('wal_level'), pg_is_in_recovery(), session_user,
      EXISTS (SELECT FROM pg_roles WHERE (rolname = session_user AND (rolreplication OR rolsuper))
        OR (rolname = 'rds_replication' AND pg_has_role(session_user, oid, 'MEMBER'))),
      current_setting('max_replication_slots'), (SELECT count(*) FROM pg_replication_slots),
      current_setting('max_wal_senders'), (SELECT count(*) FROM pg_stat_replication WHERE pid <> ${state?.holder ?? 0})`),
  );
  if (standby === 't') throw new Unavailable('The source is a standby. Connect to its primary.');

  const faults: string[] = [];
  const restartWith = (setting: string, value: string | number): string =>
    `Run ALTER SYSTEM SET ${setting} = ${value}; and restart the server.`;
  if (level !== 'logical') faults.push(`The source's wal_level is ${level}. ${restartWith('wal_level', 'logical')}`);
  if (mayReplicate !== 't')
    faults.push(`The account may not read the log. Have an administrator run: ALTER ROLE ${quote(login)} REPLICATION;`);
  if (!state && Number(usedSlots) >= Number(slots))
    faults.push(`The source has no free replication slot. ${restartWith('max_replication_slots', Number(slots) + 2)}`);
  if (Number(usedSenders) >= Number(senders))
    faults.push(`The source has no free WAL sender. ${restartWith('max_wal_senders', Number(senders) + 2)}`);
  if (state && !state.isHere) {
    faults.push(`The replication slot ${slot.name} belongs to another database of the source. Choose another --name.`);
  } else if (state && isNew) {
    faults.push(
      `The source has the replication slot ${slot.name}, and this target knows nothing of it. ` +
        'Choose another --name, or run rowferry replicate drop --force if no other target needs it.',
    );
  }
  return faults;
}
