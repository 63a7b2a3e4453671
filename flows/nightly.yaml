id: nightly
namespace: company.data
description: Replaces the warehouse's copy of the orders every night.

triggers:
  - id: at_night
    type: io.kestra.plugin.core.trigger.Schedule
    cron: 30 2 * * *
    timezone: Europe/Paris

concurrency:
  limit: 1

tasks:
  - id: orders
    type: rowferry.Transfer
    source: "{{ secret('SHOP_URL') }}"
    target: "{{ secret('WAREHOUSE_URL') }}"
    sourceTable: orders
    loadMode: Create
    timeout: PT2H
    retry:
      type: constant
      interval: PT5M
      maxAttempts: 3

  - id: report
    type: io.kestra.plugin.core.log.Log
    message: "moved {{ outputs.orders.vars.totalRows }} rows on {{ trigger.date ?? execution.startDate | date('yyyy-MM-dd') }}"
