id: many-tables
namespace: company.data
description: Copies several tables side by side, then sums one of them up.

pluginDefaults:
  - type: rowferry
    values:
      source: "{{ secret('SHOP_URL') }}"
      target: "{{ secret('WAREHOUSE_URL') }}"
      loadMode: Create

tasks:
  - id: copy
    type: io.kestra.plugin.core.flow.Parallel
    tasks:
      - id: customers
        type: rowferry.Transfer
        sourceTable: customers

      - id: sales
        type: rowferry.Transfer
        concurrency: 2
        tables:
          - order*
          - name: orders
            where: total > 0

  - id: revenue
    type: rowferry.Query
    sql: SELECT sum(total) AS total FROM orders

  - id: report
    type: io.kestra.plugin.core.log.Log
    message: '{{ outputs.sales.vars.totalRows }} rows in {{ outputs.sales.vars.loadedTables }} tables, worth {{ outputs.revenue.vars.row.total }}'
