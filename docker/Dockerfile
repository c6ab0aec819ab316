# Two images, built from the repository's root:
#   docker build -f docker/Dockerfile --target server -t covariant-licchavi-server .
#   docker build -f docker/Dockerfile --target device -t covariant-licchavi-device .

FROM python:3.12-slim-bookworm AS build
COPY . /source
RUN python -m venv /opt/licchavi && /opt/licchavi/bin/pip install --no-cache-dir /source

FROM python:3.12-slim-bookworm AS base
COPY --from=build /opt/licchavi /opt/licchavi
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /tmp licchavi \
    && install -d -o licchavi -g licchavi -m 700 /data
ENV PATH=/opt/licchavi/bin:$PATH
WORKDIR /data
ENTRYPOINT ["licchavi", "deploy"]

FROM base AS server
RUN apt-get update \
    && apt-get install --yes --no-install-recommends nginx-light \
    && rm -rf /var/lib/apt/lists/*
USER 10001:10001
ENV LICCHAVI_FEDERATION=/data
VOLUME /data
EXPOSE 8443
HEALTHCHECK --interval=30s --timeout=20s --start-period=60s \
    CMD ["licchavi", "deploy", "health", "proxy", "--dir", "/data"]
CMD ["start", "--listen", "0.0.0.0"]

FROM base AS device
USER 10001:10001
ENV LICCHAVI_DEVICE=/data
VOLUME /data
HEALTHCHECK --interval=30s --timeout=20s --start-period=60s \
    CMD ["licchavi", "deploy", "health", "device", "--dir", "/data"]
CMD ["join", "/input/invitation.json", "/input/answers.csv"]
