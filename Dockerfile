# The gateway, which is also the reaper: docker build -t tower .
FROM node:22-bookworm-slim AS node

FROM rust:1.95-bookworm AS build
COPY --from=node /usr/local /opt/node
ENV PATH=/opt/node/bin:$PATH
RUN rustup target add wasm32-unknown-unknown
WORKDIR /src
COPY . .
RUN cargo xtask web && TOWER_WEB_DIR=target/web cargo build --release --locked --package tower-gateway

FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /src/target/release/tower /usr/local/bin/tower
COPY LICENSE /usr/share/doc/tower/LICENSE
USER 65532:65532
ENV TOWER_CONFIG=/etc/tower/tower.toml
EXPOSE 8080
ENTRYPOINT ["/usr/local/bin/tower"]
CMD ["serve"]
