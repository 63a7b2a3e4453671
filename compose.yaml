# Kestra with rowferry's plugin, and two databases, for a first try on your own machine. See docs/kestra.md.
# Build the plugin first, with `npm run build:kestra`.
name: rowferry

x-health: &health
  interval: 2s
  timeout: 5s
  retries: 60

services:
  shop:
    image: mariadb:10.11.14
    environment:
      MARIADB_RANDOM_ROOT_PASSWORD: 'yes'
      MARIADB_DATABASE: shop
      MARIADB_USER: app
      MARIADB_PASSWORD: first-try
    volumes:
      - shop:/var/lib/mysql
      - ./flows/shop.sql:/docker-entrypoint-initdb.d/shop.sql:ro
    healthcheck:
      <<: *health
      test: [CMD, healthcheck.sh, --connect, --innodb_initialized]

  warehouse:
    image: postgres:17.6
    environment:
      POSTGRES_DB: warehouse
      POSTGRES_USER: etl
      POSTGRES_PASSWORD: first-try
    volumes:
      - warehouse:/var/lib/postgresql/data
    healthcheck:
      <<: *health
      # The server that sets the database up listens only on a socket, so this asks over TCP.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=etl, --dbname=warehouse]

  # This builds the image that the tasks run in, so that Kestra does not look for it in a registry.
  runner:
    build: .
    image: rowferry:latest
    pull_policy: build
    command: [--version]
    network_mode: none

  # This stands in for a chat's webhook. `docker compose logs alerts` shows what the flows have posted.
  alerts:
    image: rowferry:latest
    pull_policy: never
    init: true
    entrypoint: [node, --eval]
    command:
      - |
        http.createServer(async (request, response) => {
          console.log(await require('node:stream/consumers').text(request));
          response.end();
        }).listen(8000);
    depends_on:
      runner:
        condition: service_completed_successfully

  kestra:
    image: kestra/kestra:v2.0.0
    command: server local
    # Kestra starts the tasks' containers through the host's Docker.
    user: root
    volumes:
      - kestra-data:/app/data
      - kestra-storage:/app/storage
      - /var/run/docker.sock:/var/run/docker.sock
      - /tmp/kestra-wd:/tmp/kestra-wd
      # The short form would mount an empty folder if the JAR has not been built.
      - type: bind
        source: ./build/rowferry-kestra.jar
        target: /app/plugins/rowferry-kestra.jar
        read_only: true
        bind:
          create_host_path: false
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
      # The base64 of first-try
      SECRET_SHOP_PASSWORD: Zmlyc3QtdHJ5
      # The base64 of first-try
      SECRET_WAREHOUSE_PASSWORD: Zmlyc3QtdHJ5
      # The base64 of http://alerts:8000/
      SECRET_ALERT_URL: aHR0cDovL2FsZXJ0czo4MDAwLw==
    depends_on:
      shop:
        condition: service_healthy
      warehouse:
        condition: service_healthy
      runner:
        condition: service_completed_successfully

volumes:
  shop:
  warehouse:
  kestra-data:
  kestra-storage:
