# The daemon, the marketplace and Postgres. In this folder:
#   1. Write .env with POSTGRES_PASSWORD and PUBLIC_URL, the address of your TLS proxy to port 8000.
#   2. docker compose up --detach market
#   3. docker compose run --rm market market add-requester lab --funds 100
#      Add the keys to .env as AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
#   4. Put the campaign's files in ./campaign, with these keys in campaign.yaml:
#        marketplace: http://market:8000
#        database: postgresql://mturk@postgres/mturk
#   5. docker compose up --detach
#   6. docker compose run --rm market market invite
name: mturk-pipeline

x-program: &program
  build: {context: .., dockerfile: deploy/Dockerfile}
  restart: on-failure

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: mturk
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username mturk
      interval: 2s
      retries: 30

  market:
    <<: *program
    command: market serve --host 0.0.0.0 --port 8000 --public-url ${PUBLIC_URL:?}
    environment:
      MTURK_PIPELINE_MARKET_DATABASE: postgresql://mturk@postgres/mturk
      PGPASSWORD: ${POSTGRES_PASSWORD:?}
    ports: ["127.0.0.1:8000:8000"]
    depends_on:
      postgres: {condition: service_healthy}

  daemon:
    <<: *program
    command: run /campaign/campaign.yaml --serve 0.0.0.0:9100 --log-format json
    environment:
      AWS_ACCESS_KEY_ID:
      AWS_SECRET_ACCESS_KEY:
      MTURK_PIPELINE_TOKEN:
      PGPASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: [./campaign:/campaign:ro]
    ports: ["127.0.0.1:9100:9100"]
    depends_on: [market]

volumes:
  postgres:
