id: failures
namespace: company.data
description: Goes on past a table that may be absent, reports any other failure, and records every run.

pluginDefaults:
  - type: rowferry
    values:
      source: "{{ secret('SHOP_URL') }}"
      target: "{{ secret('WAREHOUSE_URL') }}"
      loadMode: Create

tasks:
  - id: optional
    type: rowferry.Transfer
    tables: [customers, returns]
    allowFailure: true

  - id: warn
    type: io.kestra.plugin.core.log.Log
    runIf: '{{ outputs.optional.exitCode != 0 }}'
    level: WARN
    message: 'not loaded: {{ outputs.optional.vars.failedTables ?? "any table" }}'

  - id: orders
    type: rowferry.Transfer
    sourceTable: orders
    retry:
      type: exponential
      interval: PT1S
      maxInterval: PT1M
      maxAttempts: 3

errors:
  - id: alert
    type: io.kestra.plugin.core.log.Log
    level: ERROR
    message: 'the orders did not load: {{ outputs.orders.vars.error ?? "see the log" }}'

finally:
  - id: record
    type: rowferry.Query
    sql: |
      CREATE TABLE IF NOT EXISTS load_runs (ended timestamptz NOT NULL);
      INSERT INTO load_runs VALUES (now());
