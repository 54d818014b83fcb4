# All that the lab needs from the machine, and all that it leaves on it while it runs.
# shellcheck shell=bash

install_host_packages() {
  local install=() unpack=() pair
  for pair in ip=iproute2 git=git curl=curl unshare=util-linux setpriv=util-linux; do
    command -v "${pair%=*}" > /dev/null || install+=("${pair#*=}")
  done
  command -v containerd > /dev/null || unpack+=(containerd)
  command -v dig > /dev/null || unpack+=(bind9-dnsutils)
  command -v tmux > /dev/null || unpack+=(tmux)
  static_busybox > /dev/null || unpack+=(busybox-static)
  [ $((${#install[@]} + ${#unpack[@]})) -gt 0 ] || return 0
  command -v apt-get > /dev/null || fail "install what Debian calls: ${install[*]} ${unpack[*]}"

  step "Fetching ${install[*]} ${unpack[*]}"
  apt-get -qq update
  if [ ${#install[@]} -gt 0 ]; then
    DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends "${install[@]}"
  fi
  if [ ${#unpack[@]} -gt 0 ]; then unpack_packages "$debian" "${unpack[@]}"; fi
}

# unpack_packages FOLDER PACKAGE...: with what they need and the machine lacks.
# Unpacked and not installed: containerd's package would start a daemon, and busybox-static would replace busybox.
unpack_packages() {
  local package
  mkdir -p "$1/archives/partial"
  apt-get -qq install -y --download-only --no-install-recommends \
    -o Dir::Cache::Archives="$1/archives" -o APT::Sandbox::User=root "${@:2}"
  for package in "$1"/archives/*.deb; do dpkg -x "$package" "$1"; done
  rm -r "$1/archives"
}

static_busybox() {
  local file
  for file in "$debian"/{,usr/}bin/busybox "$(command -v busybox)"; do
    if [ -x "$file" ] && ! ldd "$file" &> /dev/null; then echo "$file"; return; fi
  done
  return 1
}

# A bridge in the namespace tower-lab joins the machine, the services and the nodes. Nothing on it has a
# default route, and the machine forwards nothing for it.
make_network() {
  local cluster other taken
  taken=$(ip -4 route show root 10.213.0.0/24; ip -4 route show root 10.214.0.0/22)
  [ -z "$taken" ] || fail "the lab's addresses are in use on this machine: $taken"
  ip netns add tower-lab
  ip -n tower-lab link set lo up
  ip -n tower-lab link add lab up type bridge
  ip -n tower-lab addr add "$services_address/24" dev lab

  ip link add tower-lab type veth peer name host netns tower-lab
  ip -n tower-lab link set dev host master lab up
  ip addr add "$host_address/24" dev tower-lab
  ip link set tower-lab up

  for cluster in "${clusters[@]}"; do connect_node "$cluster"; done
  for cluster in "${clusters[@]}"; do
    local route=(route add "$(pod_network "$cluster")" via "$(node_address "$cluster")")
    ip "${route[@]}"
    for other in lab "${clusters[@]}"; do
      [ "$other" = "$cluster" ] || ip -n "tower-$other" "${route[@]}"
    done
  done
}

# connect_node CLUSTER: makes its network namespace, and joins it to the bridge.
connect_node() {
  local netns=$node_prefix-$1 port=node-${cluster_index[$1]}
  ip netns add "$netns"
  ip -n tower-lab link add name "$port" type veth peer name eth0 netns "$netns"
  join_bridge "$port" "${cluster_index[$1]}"
  ip -n "$netns" link set lo up
  ip -n "$netns" link set eth0 up
  ip -n "$netns" addr add "$(node_address "$1")/24" dev eth0
  # Without kube-proxy, the node itself answers at the addresses of the API server and of DNS.
  ip -n "$netns" addr add 10.96.0.1/32 dev lo
  ip -n "$netns" addr add 10.96.0.10/32 dev lo
}

# join_bridge INTERFACE DIGIT. A bridge takes the lowest address among its ports, so a later one must have a high one.
join_bridge() { ip -n tower-lab link set "$1" address "fe:ff:ff:ff:ff:f$2" master lab up; }

remove_network() {
  local name
  if ip link show tower-lab &> /dev/null; then ip link del tower-lab; fi
  for name in lab "${clusters[@]}"; do
    if [ -e "/run/netns/tower-$name" ]; then ip netns del "tower-$name"; fi
  done
}

# make_cgroups NAME: makes the node's cgroups and prints their paths.
make_cgroups() {
  if [ -e /sys/fs/cgroup/cgroup.controllers ]; then make_cgroup_v2 "$1"; else make_cgroups_v1 "$1"; fi
}

make_cgroup() {
  echo "$1" | tee -a "$run/cgroups"
  mkdir -p "$1"
}

# One child of the caller's cgroup in each hierarchy.
make_cgroups_v1() {
  local controller path group
  while IFS=: read -r _ controller path; do
    controller=${controller#name=}
    group=/sys/fs/cgroup/${controller:-unified}${path%/}/$1
    [ -d "$(dirname "$group")" ] || continue
    make_cgroup "$group"
    if [ -e "$group/cpuset.cpus" ]; then
      cat "$group/../cpuset.cpus" > "$group/cpuset.cpus"
      cat "$group/../cpuset.mems" > "$group/cpuset.mems"
    fi
    # A whole node would otherwise weigh as much as one compiler process beside it.
    if [ -e "$group/cpu.shares" ]; then echo 4096 > "$group/cpu.shares"; fi
  done < /proc/self/cgroup
}

# A v2 cgroup that holds processes cannot pass controllers on, so this one cannot be a child of the caller's.
make_cgroup_v2() {
  local parent=/sys/fs/cgroup controller
  if [ -d /run/systemd/system ]; then parent=$(delegated_cgroup "$1"); fi
  for controller in cpu memory pids; do
    grep -qw $controller "$parent/cgroup.subtree_control" ||
      fail "the $controller controller is not enabled in $parent/cgroup.subtree_control"
  done
  make_cgroup "$parent/$1"
}

# delegated_cgroup NAME: prints the path of a cgroup that systemd leaves to the lab, with every controller.
# systemd turns `cpu` on only while a unit asks for it, so a stock Ubuntu or Debian is without it.
delegated_cgroup() {
  local group
  echo "$1" >> "$run/units"
  systemd-run --quiet --collect --unit "$1" --service-type exec --property Delegate=yes \
    --property DefaultDependencies=no sleep infinity
  group=/sys/fs/cgroup$(systemctl show --value --property ControlGroup "$1")
  mkdir "$group/unit"
  systemctl show --value --property MainPID "$1" > "$group/unit/cgroup.procs"
  sed -E 's/[a-z_]+/+&/g' "$group/cgroup.controllers" > "$group/cgroup.subtree_control"
  echo "$group"
}

# A cgroup stays busy until the kernel has ended the last of a node's processes.
remove_cgroups() {
  local group unit deadline=$((SECONDS + 120))
  touch "$run/cgroups" "$run/units"
  while read -r group; do
    while [ -d "$group" ] && ! find "$group" -depth -type d -exec rmdir {} + 2> /dev/null; do
      [ $SECONDS -lt $deadline ] || fail "processes remain in $group"
      sleep 0.2
    done
  done < "$run/cgroups"
  while read -r unit; do
    if systemctl --quiet is-active "$unit"; then systemctl stop "$unit"; fi
  done < "$run/units"
}
