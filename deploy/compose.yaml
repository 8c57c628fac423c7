# docker compose -f deploy/compose.yaml up --detach
# docker compose -f deploy/compose.yaml exec server pantheon pair laptop --space shop --create --write
x-pantheon: &pantheon
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true
  restart: unless-stopped
  volumes:
    - pantheon:/data # The server and its workers share one vault.
  environment:
    PANTHEON_TEAM_SHORT_TERM: redis://redis:6379
    PANTHEON_TEAM_QUEUE: kafka://kafka:9092
    PANTHEON_TEAM_VECTORS: chroma://chroma:8000
  depends_on: [redis, kafka, chroma]

services:
  server:
    <<: *pantheon
    command: [serve]
    ports:
      - "127.0.0.1:8765:8765" # For a TLS proxy on this host. The other services publish no port.
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8765/health', timeout=15)"]
      interval: 30s
      timeout: 20s

  worker:
    <<: *pantheon
    command: [worker]
    deploy:
      replicas: 2

  redis:
    image: redis:7.4-alpine
    restart: unless-stopped
    command: [redis-server, --save, "", --appendonly, "no"] # So that what expires or is forgotten is on no disk.

  kafka:
    image: apache/kafka:4.0.0
    restart: unless-stopped
    volumes:
      - kafka:/var/lib/kafka/data
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_NUM_PARTITIONS: 12 # As many workers can share the queue.
      KAFKA_LOG_DIRS: /var/lib/kafka/data

  chroma:
    image: chromadb/chroma:1.5.9
    restart: unless-stopped
    volumes:
      - chroma:/data
    environment:
      ANONYMIZED_TELEMETRY: "False"

volumes:
  pantheon:
  kafka:
  chroma:
