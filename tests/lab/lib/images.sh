# Images built from this machine's own programs, so that the lab needs no Docker and no public registry.
# shellcheck shell=bash

# add_program ROOT FILE DESTINATION: copies a program and the libraries that it loads.
add_program() {
  local libraries library name
  install -D "$2" "$1$3"
  libraries=$(LD_LIBRARY_PATH=$debian/usr/lib/$(uname -m)-linux-gnu:$debian/lib/$(uname -m)-linux-gnu ldd "$2" 2> /dev/null) || return 0
  [[ $libraries != *"not found"* ]] || fail "$2 lacks a library: $libraries"
  while read -r name _ library _; do
    if [[ $name == /* ]]; then
      install -D "$name" "$1$name" # the loader
    elif [[ $library == /* ]]; then
      install -D "$library" "$1/usr/lib/$name"
    fi
  done <<< "$libraries"
}

# add_built_program ROOT NAME: adds one of Tower's own programs.
add_built_program() {
  [ -x "$built/$2" ] || fail "$built/$2 is missing: run \`cargo build\`"
  add_program "$1" "$built/$2" "/usr/local/bin/$2"
  strip "$1/usr/local/bin/$2"
}

# push ROOT BASE NAME [crane mutate flags]: adds ROOT as a layer and prints the pinned image.
push() {
  local layer=$1.tar base=(--base "$2") architecture
  [ -n "$2" ] || base=(--oci-empty-base)
  architecture=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
  chmod 755 "$1"
  # Equal files give an equal digest, so an image that has not changed is not approved twice.
  tar -C "$1" --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner -cf - . | gzip -1n > "$layer"
  {
    crane append --insecure "${base[@]}" --new_layer "$layer" --new_tag "$registry/$3" > /dev/null
    crane mutate --insecure "$registry/$3" --set-platform "linux/$architecture" \
      --env PATH=/usr/local/bin:/usr/bin:/bin "${@:4}" --tag "$registry/$3"
  } 2>> "$state/logs/images.log"
  rm -r "$1" "$layer"
}

new_layer() { mktemp -d "$state/layer.XXXXXX"; }

build_app_images() {
  local layer busybox applet program
  layer=$(new_layer)
  busybox=$(static_busybox)
  install -D "$busybox" "$layer/bin/busybox"
  for applet in $("$busybox" --list); do [ -e "$layer/bin/$applet" ] || ln -s busybox "$layer/bin/$applet"; done
  install -d -m 1777 "$layer/tmp"
  install -d "$layer/etc"
  printf '%s\n' root:x:0:0::/:/bin/sh tower:x:65532:65532::/tmp:/bin/sh > "$layer/etc/passwd"
  printf '%s\n' root:x:0: tower:x:65532: > "$layer/etc/group"
  chmod 644 "$layer"/etc/*
  push "$layer" "" busybox:1 --cmd sh > /dev/null
  publish_text .app_image "$registry/busybox:1"
  push "$(new_layer)" "$registry/busybox:1" pause:1 --entrypoint /bin/sleep --cmd 2147483647 > /dev/null

  layer=$(new_layer)
  for program in curl jq dig; do add_program "$layer" "$(command -v $program)" "/usr/bin/$program"; done
  push "$layer" "$registry/busybox:1" debug-tools:1 > /dev/null
}

# Earlier debug images stay approved, for gateways that are still running with one.
build_debug_image() {
  step "Building the debug image"
  local layer image
  layer=$(new_layer)
  add_built_program "$layer" tower-shell
  image=$(push "$layer" "$registry/debug-tools:1" debug:lab --user 65532:65532 --entrypoint /usr/local/bin/tower-shell --cmd=)
  echo "$image" >> "$state/debug-images"
}

build_gateway_image() {
  step "Building the gateway's image"
  local layer image
  layer=$(new_layer)
  add_built_program "$layer" tower
  # The gateway's HTTP clients refuse to start without a root certificate.
  install -D -m 644 "$tools/ssl/cacert.pem" "$layer/etc/ssl/certs/ca-certificates.crt"
  image=$(push "$layer" "$registry/busybox:1" tower:lab --user 65532:65532 --entrypoint /usr/local/bin/tower --cmd=--help)
  publish_text .gateway_image "$image"
}
