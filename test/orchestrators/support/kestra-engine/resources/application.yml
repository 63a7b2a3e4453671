# The process that starts the engine sets ENGINE_FOLDER, ENGINE_PORT and CONTROLLER_PORT.
micronaut:
  application: { name: kestra }
  health: { monitor: { enabled: false } }
  # Whatever Kestra would ask of api.kestra.io gets a 404 from the engine's own port.
  http: { services: { api: { url: 'http://127.0.0.1:${ENGINE_PORT}' } } }
grpc: { server: { enabled: false } }
datasources:
  h2:
    url: jdbc:h2:mem:public;DB_CLOSE_DELAY=-1;DB_CLOSE_ON_EXIT=FALSE;LOCK_TIMEOUT=30000
    username: sa
    password: ''
    driverClassName: org.h2.Driver
# Only 1.3 migrates with Flyway.
flyway:
  datasources:
    h2:
      enabled: true
      locations: ['classpath:migrations/h2']
      ignore-migration-patterns: '*:missing,*:future'
      out-of-order: true
kestra:
  anonymous-usage-report: { enabled: false }
  tutorial-flows: { enabled: false }
  plugins: { auto-install: { enabled: false } }

  url: http://127.0.0.1:${ENGINE_PORT}
  server-type: STANDALONE
  repository: { type: h2 }
  queue: { type: h2 }
  storage: { type: local, local: { base-path: '${ENGINE_FOLDER}/storage' } }
  tasks: { tmp-dir: { path: '${ENGINE_FOLDER}/tasks' } }
  encryption: { secret-key: YSBrZXkgb2YgMzIgYnl0ZXMsIGZvciB0aGUgdGVzdHM= }
  controller: { port: '${CONTROLLER_PORT}' }
  worker:
    controllers: { type: STATIC, static: { endpoints: [{ host: 127.0.0.1, port: '${CONTROLLER_PORT}' }] } }

  # Kestra's defaults for the rest are in the jar of its command line, which is not in Maven Central.
  server:
    termination-grace-period: 1s
    standalone: { running: { timeout: 5m } }
    service: { purge: { initial-delay: 1d, fixed-delay: 1d, retention: 1d } }
    # A busy machine must not make the executor think that the worker has died.
    liveness: { enabled: true, interval: 30s, heartbeat-interval: 30s, timeout: 1h, initial-delay: 1h }
  jdbc:
    queues: { min-poll-interval: 25ms, max-poll-interval: 500ms, poll-switch-interval: 5s }
    cleaner: &cleaner { initial-delay: 1d, fixed-delay: 1d, retention: 1d }
    queue: { cleaner: *cleaner }
