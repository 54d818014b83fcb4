# The debug image. From the checkout's root: docker build -f image/Dockerfile -t tower-debug .
FROM rust:1.95-alpine AS build
RUN apk add --no-cache musl-dev
WORKDIR /src
COPY . .
# Rust links statically for musl. A held copy relies on that, since it runs tower-shell in the app's image.
RUN cargo build --release --locked --package tower-shell

FROM alpine:3.22
# The container has no capabilities, so tools that need one would only fail.
RUN apk add --no-cache bash bind-tools curl jq less lsof netcat-openbsd openssl postgresql17-client procps-ng redis \
    tmux \
    && rm -f /bin/ping /bin/ping6 /usr/bin/traceroute /usr/bin/traceroute6 /usr/sbin/arping \
    && addgroup -g 65532 tower \
    && adduser -D -H -h /tmp -s /bin/bash -u 65532 -G tower tower
COPY --from=build /src/target/release/tower-shell /usr/local/bin/tower-shell
COPY image/files/tower-send /usr/local/bin/tower-send
COPY image/files/bashrc /etc/bash/bashrc
COPY image/files/tmux.conf /etc/tmux.conf
COPY LICENSE /usr/share/doc/tower/LICENSE
USER 65532:65532
ENV LANG=C.UTF-8 SHELL=/bin/bash
ENTRYPOINT ["/usr/local/bin/tower-shell"]
