# Paths, addresses and process handling for the lab's scripts.
# Each script uses only some of these.
# shellcheck shell=bash disable=SC2034

root=$(realpath "$here/../..")
cache=${TOWER_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tower}
tools=$cache/env
debian=$cache/debian
profile=${TOWER_LAB_PROFILE:-debug}
built=${CARGO_TARGET_DIR:-$root/target}/$profile

# What must be undone, kept outside the checkout so that it is found after a crash or a `cargo clean`.
run=/run/tower-lab

network=10.213.0
host_address=$network.1
services_address=$network.2
registry=$services_address:5000
clusters=(dev prod)
# A node's network namespace and cgroups are named by this and its cluster.
node_prefix=tower
node_parts="control-plane worker"
declare -A cluster_index=([dev]=1 [prod]=2)
declare -A cluster_tier=([dev]=ground [prod]=flight)
gateway_port=${TOWER_LAB_PORT:-8470}
oidc_port=$((gateway_port + 1))
log_port=$((gateway_port + 2))

export PATH=$tools/bin:$PATH:/usr/sbin:/sbin:$debian/usr/bin
# The lab talks only to itself.
export NO_PROXY=localhost,127.0.0.1,10.213.0.0/16,10.214.0.0/16${NO_PROXY:+,$NO_PROXY}
export no_proxy=$NO_PROXY

step() { echo "==> $*" >&2; }
fail() { echo "error: $*" >&2; exit 1; }
secret() { openssl rand -hex 16; }
node_address() { echo "$network.1${cluster_index[$1]}"; }
pod_network() { echo "10.214.${cluster_index[$1]}.0/24"; }
kube() { kubectl --kubeconfig "$state/$1/admin.conf" --cache-dir "$state/$1/kube-cache" "${@:2}"; }

# The checkout that started the lab; this one if none did.
lab_checkout() { cat "$run/checkout" 2> /dev/null || echo "$root"; }
state=$(lab_checkout)/target/lab

claim() {
  mkdir "$run" || fail "another lab is starting"
  echo "$root" > "$run/checkout"
  state=$root/target/lab
  rm -rf --one-file-system "$state"
  mkdir -p "$state/logs"
  chmod 700 "$state" # it holds the clusters' admin tokens, which are root on this machine
  echo '{}' > "$state/lab.json"
  publish .version 1
  publish_text .bin "$tools/bin"
  publish_text .host_address "$host_address"
}

fact() { jq -er "$1" "$state/lab.json"; }

# publish PATH JSON: sets one value of lab.json, without a reader ever seeing half a file.
publish() {
  (
    flock 9
    jq --argjson value "$2" "$1 = \$value" "$state/lab.json" > "$state/lab.json.new"
    mv "$state/lab.json.new" "$state/lab.json"
  ) 9> "$run/publish.lock"
}

publish_text() { publish "$1" "$(jq -n --arg text "$2" '$text')"; }

# With its start time, a process id cannot be mistaken for a later process. A zombie has none.
started_at() { sed 's/.*) //' "/proc/$1/stat" 2> /dev/null | awk '$1 != "Z" { print $20 }'; }

# start NAME COMMAND...: runs a service in its own process group, in place of any earlier one.
start() {
  stop "$1"
  # Without --default-signal, a background job and all its children would ignore Ctrl-C.
  setsid env --default-signal "${@:2}" < /dev/null >> "$state/logs/$1.log" 2>&1 &
  echo "$! $(started_at $!)" > "$run/$1.pid"
  disown
}

# start_isolated NAME NETNS COMMAND...: as start, with mounts of its own and no child that outlives it.
start_isolated() {
  start "$1" nsenter --net="/run/netns/$2" unshare --mount --pid --ipc --uts --fork --kill-child --mount-proc "${@:3}"
}

alive() {
  local pid since
  [ -e "$run/$1.pid" ] && read -r pid since < "$run/$1.pid" && [ -n "$since" ] && [ "$(started_at "$pid")" = "$since" ]
}

any_alive() {
  local file
  for file in "$run"/*.pid; do
    if alive "$(basename "$file" .pid)"; then return 0; fi
  done
  return 1
}

stop() {
  if alive "$1"; then
    local pid
    read -r pid _ < "$run/$1.pid"
    kill -KILL -- "-$pid" 2> /dev/null || kill -KILL "$pid" 2> /dev/null || true
    while alive "$1"; do sleep 0.1; done
  fi
  rm -f "$run/$1.pid"
}

stop_all() {
  local file
  for file in "$run"/*.pid; do stop "$(basename "$file" .pid)"; done
}

# A start that fails leaves only its logs.
abandon() {
  trap '' INT TERM HUP
  keep_logs || true
  down
}

keep_logs() {
  rm -rf "$root/target/lab-logs"
  cp -r "$state/logs" "$root/target/lab-logs"
  step "The lab's logs are kept in $root/target/lab-logs"
}

# await SERVICE WHAT COMMAND...: waits until the command succeeds, or says why it will not.
await() {
  local deadline=$((SECONDS + ${patience:-300})) said
  until said=$("${@:3}" 2>&1); do
    if ! alive "$1" || [ $SECONDS -ge $deadline ]; then
      tail -n 15 "$state/logs/$1.log" >&2
      fail "gave up waiting for $2: $said"
    fi
    sleep 0.5
  done
}

answers() { curl --noproxy '*' --fail --silent --show-error --max-time 5 --output /dev/null "$1"; }

require_free_port() {
  [ -z "$(ss -Hltn "sport = :$1")" ] || fail "port $1 is taken: set TOWER_LAB_PORT to the first of three free ports"
}
