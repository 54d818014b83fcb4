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

# Prints the path of a tower-shell that needs no libc, as the one in image/Dockerfile does not.
build_static_shell() {
  local target=${built%/*}
  (cd "$root" && CARGO_BUILD_BUILD_DIR=${CARGO_BUILD_BUILD_DIR:-$target} cargo rustc --quiet --package tower-shell \
    --bin tower-shell --profile "${profile/debug/dev}" --target-dir "$target/static" -- -C target-feature=+crt-static)
  echo "$target/static/$profile/tower-shell"
}

# add_shell_tools ROOT: bash and tmux, set up as in image/Dockerfile.
add_shell_tools() {
  local terminal
  add_program "$1" "$(command -v bash)" /bin/bash
  # Debian's BusyBox runs its own tools inside its sh, where no program is seen.
  add_program "$1" /bin/sh /bin/sh
  add_program "$1" "$(command -v tmux)" /usr/bin/tmux
  install -D "$root/image/files/tower-send" "$1/usr/local/bin/tower-send"
  install -D -m 644 "$root/image/files/tmux.conf" "$1/etc/tmux.conf"
  # This is where Debian's bash looks for it.
  install -m 644 "$root/image/files/bashrc" "$1/etc/bash.bashrc"
  for terminal in x/xterm-256color t/tmux-256color; do
    install -D -m 644 "$(first_file /{lib,usr/share}/terminfo/"$terminal")" "$1/usr/share/terminfo/$terminal"
  done
  install -D -m 644 /usr/lib/locale/C.utf8/LC_CTYPE "$1/usr/lib/locale/C.utf8/LC_CTYPE"
}

first_file() {
  local file
  for file; do if [ -e "$file" ]; then echo "$file"; return; fi; done
  fail "none of these exists: $*"
}

# The debug image, a toolbox built on it, and the debug image of release 0.1.0.
# Earlier ones stay approved, for gateways that are still running with one.
build_debug_image() {
  step "Building the debug images"
  local layer shell image as_supervisor=(--user 65532:65532 --entrypoint /usr/local/bin/tower-shell --cmd=)
  # Only a test needs the released image, so the lab starts without it from a checkout that lacks the history.
  if shell=$("$root/image/tests/released/build"); then
    layer=$(new_layer)
    add_program "$layer" "$shell/tower-shell" /usr/local/bin/tower-shell
    push "$layer" "$registry/debug-tools:1" debug:released "${as_supervisor[@]}" > "$state/released-debug-image"
  else
    step "Going on without the debug image of release 0.1.0"
    : > "$state/released-debug-image"
  fi

  layer=$(new_layer)
  shell=$(build_static_shell)
  install -D -s "$shell" "$layer/usr/local/bin/tower-shell"
  add_shell_tools "$layer"
  image=$(push "$layer" "$registry/debug-tools:1" debug:lab "${as_supervisor[@]}" --env SHELL=/bin/bash --env LC_CTYPE=C.UTF-8)

  layer=$(new_layer)
  add_program "$layer" "$(command -v sqlite3)" /usr/bin/sqlite3
  # It would hide the one that bash and tmux came with, and look for terminals elsewhere.
  rm -f "$layer"/usr/lib/libtinfo.so.*
  push "$layer" "$image" toolbox:lab > "$state/toolbox-image"
  { cat "$state"/{released-debug,toolbox}-image; echo "$image"; } >> "$state/debug-images"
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
