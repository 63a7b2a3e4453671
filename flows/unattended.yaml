id: unattended
namespace: company.data
description: Every night, runs another flow of this folder, checks what it loaded, and posts any failure to a webhook.

triggers:
  - id: at_night
    type: io.kestra.plugin.core.trigger.Schedule
    cron: 0 3 * * *

inputs:
  - id: fewest_orders
    type: INT
    defaults: 1

tasks:
  - id: load
    type: io.kestra.plugin.core.flow.Subflow
    namespace: company.data
    flowId: many-tables

  - id: loaded
    type: rowferry.Query
    target: "{{ secret('WAREHOUSE_URL') }}"
    sql: SELECT count(*) AS orders FROM orders

  - id: enough
    type: io.kestra.plugin.core.execution.Fail
    condition: '{{ outputs.loaded.vars.row.orders < inputs.fewest_orders }}'
    errorMessage: 'only {{ outputs.loaded.vars.row.orders }} orders arrived'

errors:
  - id: alert
    type: io.kestra.plugin.core.http.Request
    uri: "{{ secret('ALERT_URL') }}"
    method: POST
    body: '{"text": "{{ flow.id }} failed in {{ errorLogs()[0].taskId }}: {{ errorLogs()[0].message }}"}'
