services:
  podledger:
    build: .
    image: podledger
    environment:
      DATABASE_URL: postgresql://podledger@postgres/podledger
      PGPASSWORD: ${POSTGRES_PASSWORD:-podledger}
      PODLEDGER_PRICES: ${PODLEDGER_PRICES:-}
    ports:
      - 127.0.0.1:8080:8080
    depends_on:
      postgres:
        condition: service_healthy
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/readyz', timeout=4)"]
      interval: 10s
      timeout: 5s
      start_period: 30s
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    stop_grace_period: 30s
    restart: unless-stopped

  # No port is published, so only podledger can reach it.
  postgres:
    image: postgres:18
    command: [postgres, -c, shared_buffers=512MB, -c, max_wal_size=4GB, -c, random_page_cost=1.1]
    environment:
      POSTGRES_USER: podledger
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-podledger}
    volumes:
      - postgres:/var/lib/postgresql
    shm_size: 512mb
    healthcheck:
      # Over TCP, because the server that runs during the first start listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=podledger]
      interval: 5s
      timeout: 5s
      retries: 12
    restart: unless-stopped

volumes:
  postgres:
