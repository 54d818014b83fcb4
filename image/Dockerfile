# The debug image. From the checkout's root: docker build -f image/Dockerfile -t tower-debug .
FROM rust:1.95-alpine AS build
RUN apk add --no-cache musl-dev
WORKDIR /src
COPY . .
# Rust links statically for musl.
RUN cargo build --release --locked --package tower-shell

FROM alpine:3.22
# The container has no capabilities, so tools that need one would only fail.
RUN apk add --no-cache bind-tools curl jq less lsof netcat-openbsd openssl postgresql17-client procps-ng redis \
    && rm -f /bin/ping /bin/ping6 /usr/bin/traceroute /usr/bin/traceroute6 /usr/sbin/arping \
    && addgroup -g 65532 tower \
    && adduser -D -H -h /tmp -s /bin/sh -u 65532 -G tower tower
COPY --from=build /src/target/release/tower-shell /usr/local/bin/tower-shell
COPY LICENSE /usr/share/doc/tower/LICENSE
USER 65532:65532
ENV LANG=C.UTF-8
ENTRYPOINT ["/usr/local/bin/tower-shell"]
