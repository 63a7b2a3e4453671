import { afterAll, beforeAll, describe, vi } from 'vitest';
import { testMeaningOn } from '../flows/meaning/suite.js';
import { testClearing } from './airflow/clearing.js';
import { testCompiledDags } from './airflow/compiled.js';
import { testExpressions } from './airflow/expressions.js';
import { asFlowEngine } from './airflow/meaning.js';
import { testOperators } from './airflow/operators.js';
import { testRunners } from './airflow/runners.js';
import { AIRFLOW } from './support/airflow/environment.js';
import { Airflow } from './support/airflow/server.js';

// Starting Airflow is costly, so all its tests share one, and run side by side.
vi.setConfig({ maxConcurrency: 20 });

describe
  .skipIf(!AIRFLOW)
  .concurrent('under the Airflow that ROWFERRY_TEST_AIRFLOW names,', { timeout: 900_000 }, () => {
    const airflow = new Airflow();
    beforeAll(() => airflow.start(), 600_000);
    afterAll(() => airflow.stop());

    testCompiledDags(airflow);
    testOperators(airflow);
    testClearing(airflow);
    testExpressions(airflow);
    testRunners(airflow);
    testMeaningOn(asFlowEngine(airflow));
  });
