# The server: `docker compose up -d`. A device, on its own machine: `docker compose up -d device`.
# docs/deploying.md has the steps.
name: covariant-licchavi

x-confined: &confined
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s

x-server: &server
  <<: *confined
  build: { context: .., dockerfile: docker/Dockerfile, target: server }

x-timing: &timing
  interval: 15s
  timeout: 20s
  start_period: 60s

services:
  superlink:
    <<: *server
    command: [start, --only, superlink, --superlink-host, 0.0.0.0]
    volumes: ["federation:/data"]
    networks: [private]
    healthcheck:
      <<: *timing
      test: [CMD, licchavi, deploy, health, superlink, --dir, /data]

  proxy:
    <<: *server
    command: [start, --only, proxy, --listen, 0.0.0.0, --superlink-host, superlink]
    volumes: ["federation:/data:ro"]
    networks: [private, public]
    # The port of the address that was given to `init`.
    ports: ["${LICCHAVI_PORT:-8443}:${LICCHAVI_PORT:-8443}"]
    depends_on:
      superlink: { condition: service_healthy, restart: true }
    healthcheck:
      <<: *timing
      test: [CMD, licchavi, deploy, health, proxy, --dir, /data]

  device:
    <<: *confined
    profiles: [device]
    build: { context: .., dockerfile: docker/Dockerfile, target: device }
    volumes:
      - device:/data
      # A folder with invitation.json and answers.csv.
      - ${LICCHAVI_INPUT:-./input}:/input:ro
    networks: [public]

networks:
  public:
  private:
    internal: true

volumes:
  federation:
  device:
