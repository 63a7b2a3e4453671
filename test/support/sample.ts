import { beforeEach, expect } from 'vitest';

/*
 * Every test on every pair of engines takes about three times as long as CI may, so unless ROWFERRY_TEST_FULL is set the
 * longest files run on a sample. They mostly test the core, in many combinations.
 */

/** These pair MariaDB with PostgreSQL and no engine with itself, and take each way of loading once. */
const FEWER_PAIRS =
  /conformance\/(loading|splitting.*|values-(allow|errors|random)|faults(-waiting|-retry|-publish)?|fragments|privileges)\.test/;
/** Of these, a third of the tests run. ROWFERRY_TEST_PART says which, and CI changes it with the runner's code. */
const IN_THIRDS =
  /(conformance\/(loading|splitting.*|values(-traps|-native|-errors|-special)?|faults.*|privileges)|traps\/\w+|cases\/(split-keys|clickhouse|duckdb)|cli\/tls|tds\/logins|replicate\/(postgres|mysql|mysql-log|stores|pipeline)|nightly\/(resume|merge|rejects|watermark)|migrate\/(engines|resume|schemas))\.test/;

const path = process.env.ROWFERRY_TEST_FULL ? '' : expect.getState().testPath!;
process.env.ROWFERRY_TEST_SAMPLED = FEWER_PAIRS.test(path) ? 'true' : '';

if (IN_THIRDS.test(path)) {
  const part = Number(process.env.ROWFERRY_TEST_PART ?? 0) % 3;
  let position = 0;
  beforeEach(({ skip }) => skip(position++ % 3 !== part, 'in another third'));
}
