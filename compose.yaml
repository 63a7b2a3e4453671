# Kestra and two databases, for a first try on your own machine. See docs/kestra.md.
name: rowferry

services:
  shop:
    image: mariadb:10.11
    environment:
      MARIADB_RANDOM_ROOT_PASSWORD: 'yes'
      MARIADB_DATABASE: shop
      MARIADB_USER: app
      MARIADB_PASSWORD: first-try
    volumes:
      - ./flows/shop.sql:/docker-entrypoint-initdb.d/shop.sql:ro

  warehouse:
    image: postgres:17
    environment:
      POSTGRES_DB: warehouse
      POSTGRES_USER: etl
      POSTGRES_PASSWORD: first-try

  kestra:
    image: kestra/kestra:latest
    command: server local
    # Kestra starts the tasks' containers through the host's Docker.
    user: root
    volumes:
      - /var/run/docker.sock:/var/run/docker.sock
      - /tmp/kestra-wd:/tmp/kestra-wd
    ports:
      - 127.0.0.1:8080:8080
    environment:
      KESTRA_CONFIGURATION: |
        kestra:
          server:
            basic-auth:
              username: admin@example.com
              password: First-try-1
          tasks:
            tmp-dir:
              path: /tmp/kestra-wd/tmp
      # The base64 of mysql://app:first-try@shop/shop?sslmode=disable
      SECRET_SHOP_URL: bXlzcWw6Ly9hcHA6Zmlyc3QtdHJ5QHNob3Avc2hvcD9zc2xtb2RlPWRpc2FibGU=
      # The base64 of postgres://etl:first-try@warehouse/warehouse?sslmode=disable
      SECRET_WAREHOUSE_URL: cG9zdGdyZXM6Ly9ldGw6Zmlyc3QtdHJ5QHdhcmVob3VzZS93YXJlaG91c2U/c3NsbW9kZT1kaXNhYmxl
    depends_on: [shop, warehouse]
