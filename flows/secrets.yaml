id: secrets
namespace: company.data
description: Keeps only the passwords secret. They may hold any character, and need no encoding.

inputs:
  - id: shop
    type: STRING
    defaults: mysql://app@db1/shop
  - id: warehouse
    type: STRING
    defaults: postgres://etl@db2/warehouse

tasks:
  - id: customers
    type: rowferry.Transfer
    source: '{{ inputs.shop }}'
    sourcePassword: "{{ secret('SHOP_PASSWORD') }}"
    target: '{{ inputs.warehouse }}'
    targetPassword: "{{ secret('WAREHOUSE_PASSWORD') }}"
    sourceTable: customers
    loadMode: Create
