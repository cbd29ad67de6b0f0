# Run docker/create-env first: it adds the required secrets to .env.
name: edgewise

x-edgewise: &edgewise
  build:
    context: .
    args: &build-arguments
      TORCH_INDEX: ${TORCH_INDEX:-}
      CONTAINER_UID: ${CONTAINER_UID:-1000}
  restart: unless-stopped
  init: true
  # Forwards EDGEWISE_CONNECTIONS__* and other settings. Variables under `environment` take precedence.
  env_file:
    - path: .env
      required: false
  volumes:
    - ./data:/data
    - encoders:/home/edgewise/.cache
    # Mounted only to measure the free space on Neo4j's disk.
    - graph:/neo4j-data:ro

x-connection-settings: &connection-settings
  EDGEWISE_NEO4J_URI: bolt://neo4j:7687
  EDGEWISE_NEO4J_PASSWORD: ${NEO4J_PASSWORD:?Run docker/create-env}
  EDGEWISE_BROKER_URL: redis://:${BROKER_PASSWORD:?Run docker/create-env}@broker:6379/0
  EDGEWISE_NEO4J_DATA_DIRECTORY: /neo4j-data

x-worker: &worker
  <<: *edgewise
  environment:
    <<: *connection-settings
    # Workers do not need the owner key in .env.
    EDGEWISE_API_KEY: ""
  depends_on:
    # The API migrates the schema.
    api:
      condition: service_healthy

x-healthcheck: &healthcheck
  interval: 15s
  timeout: 10s
  retries: 4
  start_period: 90s

services:
  neo4j:
    image: neo4j:2026.10.2-community
    restart: unless-stopped
    stop_grace_period: 60s
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?Run docker/create-env}
      NEO4J_server_http_enabled: "false"
      NEO4J_server_memory_heap_max__size: ${NEO4J_HEAP:-2g}
      NEO4J_server_memory_pagecache_size: ${NEO4J_PAGE_CACHE:-1g}
      NEO4J_db_memory_transaction_max: 1g
      NEO4J_db_checkpoint: PERIODIC
      NEO4J_db_checkpoint_interval_time: 30s
      NEO4J_db_tx__log_rotation_size: 2m
      NEO4J_db_tx__log_preallocate: "false"
      NEO4J_db_tx__log_rotation_retention__policy: keep_none
      NEO4J_dbms_security_allow__csv__import__from__file__urls: "false"
      NEO4J_internal_dbms_cypher__ip__blocklist: 0.0.0.0/0,::/0
      NEO4J_internal_dbms_bolt_netty__server__shutdown__quiet__period__duration: 0s
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_server_bolt_telemetry_enabled: "false"
      NEO4J_server_fleet__discovery_enabled: "false"
      NEO4J_dbms_fleet__manager_enabled: "false"
      # The image's default is Cypher 25.
      NEO4J_db_query_default__language: CYPHER_5
    volumes:
      - graph:/data
    healthcheck:
      <<: *healthcheck
      test: [CMD-SHELL, 'NEO4J_USERNAME=neo4j NEO4J_PASSWORD="$${NEO4J_AUTH#*/}" cypher-shell "RETURN 1"']

  # The broker holds no durable state, so it has no volume.
  broker:
    image: valkey/valkey:9-alpine
    restart: unless-stopped
    user: valkey
    environment:
      VALKEYCLI_AUTH: ${BROKER_PASSWORD:?Run docker/create-env}
    command: [sh, -c, 'printf "requirepass %s\nsave \"\"\n" "$$VALKEYCLI_AUTH" > /tmp/broker.conf && exec valkey-server /tmp/broker.conf']
    healthcheck:
      <<: *healthcheck
      test: [CMD-SHELL, valkey-cli ping | grep -q PONG]

  api:
    <<: *edgewise
    command: [serve, api, --host, 0.0.0.0, --port, "8000"]
    stop_grace_period: 20s
    environment:
      <<: *connection-settings
      EDGEWISE_URL: http://127.0.0.1:8000
      EDGEWISE_API_KEY: ${EDGEWISE_API_KEY:?Run docker/create-env}
    ports:
      - ${EDGEWISE_LISTEN:-127.0.0.1:8000}:8000
    depends_on:
      neo4j:
        condition: service_healthy
      broker:
        condition: service_healthy
    healthcheck:
      <<: *healthcheck
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]

  trainer: &trainer
    <<: *worker
    command: [serve, trainer, --concurrency, "1"]
    healthcheck:
      <<: *healthcheck
      test: [CMD, edgewise, alive, trainer]

  # Replaces `trainer`: docker compose --profile gpu up --detach --scale trainer=0
  gpu-trainer:
    <<: *trainer
    profiles: [gpu]
    build:
      context: .
      args:
        <<: *build-arguments
        # PyPI's torch includes CUDA, whereas TORCH_INDEX may select the CPU wheels.
        TORCH_INDEX: ""
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]

  upkeep:
    <<: *worker
    command: [serve, upkeep]
    healthcheck:
      <<: *healthcheck
      test: [CMD, edgewise, alive, upkeep]

  beat:
    <<: *worker
    command: [serve, beat]
    healthcheck:
      <<: *healthcheck
      test: [CMD, edgewise, alive, beat]

volumes:
  graph:
  encoders:
    # A volume keeps the owner that the image had when it was created.
    name: edgewise_encoders_${CONTAINER_UID:-1000}
