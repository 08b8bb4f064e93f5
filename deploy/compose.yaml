# The six services on one machine, with NATS and PostgreSQL. docs/guides/deployment.md has the commands.
name: stillwatch

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  networks: [inside]
  logging: {driver: local}

x-settings: &settings
  STILLWATCH_HOST: 0.0.0.0
  STILLWATCH_METRICS_PORT: 9090
  STILLWATCH_NATS_URL: nats://stillwatch:${NATS_PASSWORD:?see docs/guides/deployment.md}@nats:4222

x-service: &service
  <<: *confined
  image: stillwatch:0.1.0
  # Never pull it: an image of this name in a public registry is not this project's.
  pull_policy: never
  # Any setting from docs/reference/settings.md can go here.
  env_file: [{path: settings.env, required: false}]
  environment: *settings
  tmpfs: [/tmp]
  depends_on: [nats, registry]
  stop_grace_period: 30s
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - from urllib.request import urlopen; urlopen("http://127.0.0.1:9090/readyz")
    interval: 10s
    start_period: 2m

services:
  gateway:
    <<: *service
    command: [serve, gateway]
    environment:
      <<: *settings
      STILLWATCH_TLS_CERT: /run/secrets/tls.crt
      STILLWATCH_TLS_KEY: /run/secrets/tls.key
    secrets: [tls.crt, tls.key]
    ports: ["${PUBLISH_ON:-127.0.0.1}:50051:50051", "${PUBLISH_ON:-127.0.0.1}:8080:8080"]
    networks: [inside, outside]
    # A video is held here while it is screened, and may be too large for memory.
    tmpfs: []
    volumes: [/tmp]

  extractor:
    <<: *service
    command: [serve, extractor]
    networks: [inside, outside]

  encoder:
    <<: *service
    command: [serve, encoder]

  fusion:
    <<: *service
    command: [serve, fusion]

  classifier:
    <<: *service
    command: [serve, classifier]

  registry:
    <<: *service
    command: [serve, registry]
    environment:
      <<: *settings
      STILLWATCH_DATABASE_URL: postgresql://stillwatch:${POSTGRES_PASSWORD:?see docs/guides/deployment.md}@postgres:5432/stillwatch
    depends_on: [nats, postgres]
    # The registry needs the outside network to reach the receivers.
    networks: [inside, outside]

  nats:
    <<: *confined
    image: nats:2.11-alpine
    user: "10001:10001"
    command: [nats-server, --config, /etc/nats/nats.conf]
    environment:
      QUOTED_PASSWORD: '"${NATS_PASSWORD}"'
    volumes: ["./compose-nats.conf:/etc/nats/nats.conf:ro"]

  postgres:
    <<: *confined
    image: postgres:17-bookworm
    user: "999:999"
    environment:
      POSTGRES_USER: stillwatch
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
      PGDATA: /var/lib/postgresql/data/pgdata
    tmpfs: [/tmp, "/var/run/postgresql:uid=999,gid=999"]
    volumes: ["records:/var/lib/postgresql/data"]

networks:
  inside: {internal: true}
  outside: {}

secrets:
  tls.crt: {file: tls/tls.crt}
  tls.key: {file: tls/tls.key}

volumes:
  records: {}
