import type { Endpoint } from '../../connection/index.js';
import { Failure } from '../../errors.js';
import { literal } from './escapes.js';
import type { Parameters } from './http.js';

export type Role = 'read' | 'write' | 'script';

const OVERFLOWS = ['read', 'group_by', 'sort', 'result', 'timeout', 'set', 'join', 'transfer', 'distinct'];

/**
 * An account's profile may set these so that a result is incomplete, stale or formatted differently, without an error.
 */
const REQUIRED: Parameters = {
  ...Object.fromEntries(OVERFLOWS.map((limit) => [`${limit}_overflow_mode`, 'throw'])),
  read_overflow_mode_leaf: 'throw',
  timeout_overflow_mode_leaf: 'throw',
  limit: '0',
  offset: '0',
  skip_unavailable_shards: '0',
  use_query_cache: '0',
  format_tsv_null_representation: '\\N',
  output_format_tsv_crlf_end_of_line: '0',
};

const NO_TIME_LIMIT: Parameters = { max_execution_time: '0' };

/** With these, the reply to an INSERT means that its rows are stored. */
const SYNCHRONOUS: Parameters = { async_insert: '0', insert_distributed_sync: '1' };

const WANTED: Record<Role, Parameters> = {
  read: { ...NO_TIME_LIMIT, cancel_http_readonly_queries_on_client_close: '1', readonly: '2' },
  write: {
    ...NO_TIME_LIMIT,
    ...SYNCHRONOUS,
    // With deduplication, the server would acknowledge and drop a block that equals an earlier one.
    insert_deduplicate: '0',
    deduplicate_insert: 'disable',
    deduplicate_insert_select: 'disable',
    max_partitions_per_insert_block: '0',
    // The server's objections to these types are lifted, because the source or the target already has them.
    allow_experimental_low_cardinality_type: '1',
    allow_suspicious_low_cardinality_types: '1',
    allow_suspicious_fixed_string_types: '1',
    data_type_default_nullable: '0',
    // Engines that keep the last row of a key need the rows in the order in which they were staged.
    max_threads: '1',
    // A single statement names every partition, so it can be long.
    max_query_size: String(16 << 20),
  },
  script: { ...NO_TIME_LIMIT, ...SYNCHRONOUS, mutations_sync: '2' },
};

export function settingsQuery(role: Role): string {
  const names = Object.keys({ ...REQUIRED, ...WANTED[role], readonly: '' });
  return `SELECT * FROM system.settings WHERE name IN (${names.map(literal).join(', ')})`;
}

/** The settings to send with each request: those that this server has, and that this account may change. */
export function chooseSettings(role: Role, present: Record<string, string | null>[], { side }: Endpoint): Parameters {
  const wanted = { ...REQUIRED, ...WANTED[role] };
  const frozen = present.some(({ name, value }) => name === 'readonly' && value === '1');
  const chosen: Parameters = {};
  for (const { name, value, readonly, min, max } of present) {
    const setting = name!;
    if (wanted[setting] === undefined || wanted[setting] === value) continue;
    if (!frozen && readonly !== '1' && !min && !max) {
      chosen[setting] = wanted[setting];
    } else if (setting in REQUIRED) {
      throw new Failure(
        'HIDDEN_DATA',
        `The ${side} account is held to ${setting} = ${value}, under which a result may be wrong with no error. ` +
          `Set it to ${wanted[setting]} in the account's profile, or let the account change settings (readonly = 2).`,
        { side },
      );
    }
  }
  return chosen;
}
