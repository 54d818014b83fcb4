# A machine under QEMU's software emulation, for a node on another kernel. It runs Debian's kernel and this machine's
# own programs, with systemd as its first process. `guest` is its inside.
# shellcheck shell=bash

emulator=$cache/emulator
guest_address=$network.20

fetch_emulator() {
  [ ! -e "$emulator/complete" ] || return 0
  [[ $(uname -m) = x86_64 && -e /etc/debian_version ]] || fail "the emulated node needs Debian on x86-64"
  step "Fetching QEMU and Debian's kernel"
  apt-get -qq update
  rm -rf "$emulator"
  unpack_packages "$emulator" --reinstall qemu-system-{x86,common,data} seabios
  local kernel
  kernel=$(apt-cache depends linux-image-amd64 | awk '$1 == "Depends:" { print $2; exit }')
  (cd "$emulator" && apt-get -qq -o APT::Sandbox::User=root download "$kernel" && dpkg -x ./*.deb kernel && rm ./*.deb)
  touch "$emulator/complete"
}

# add_module ROOT NAME: adds a kernel module to those that the guest loads, after the ones that it needs.
add_module() {
  local file need
  file=$(find "$emulator/kernel" -name "${2//[-_]/[-_]}.ko*" -print -quit)
  # Without a file, it is built into the kernel.
  [ -n "$file" ] && [ ! -e "$1/modules/${file##*/}" ] || return 0
  for need in $(xz -dcf "$file" | tr '\0' '\n' | sed -n 's/^depends=//p' | tr , ' '); do add_module "$1" "$need"; done
  install -D "$file" "$1/modules/${file##*/}"
  echo "${file##*/}" >> "$1/modules/order"
}

# The guest's root is this machine's, read-only, under a layer in its memory.
make_initramfs() {
  local folder=$state/initramfs module busybox
  busybox=$(static_busybox)
  install -D "$busybox" "$folder/bin/busybox"
  for module in virtio_{pci,net,blk} 9p 9pnet_virtio overlay crc32c_generic ext4 veth; do
    add_module "$folder" "$module"
  done
  cat > "$folder/unit" <<END
[Unit]
DefaultDependencies=no
[Service]
ExecStart="$here/guest" $1 $guest_address "$state"
Environment="TOWER_CACHE=$cache"
StandardOutput=tty
TTYPath=/dev/console
END
  install /dev/stdin "$folder/init" <<'END'
#!/bin/busybox sh
set -e
/bin/busybox --install -s /bin
for module in $(cat /modules/order); do insmod "/modules/$module"; done
mkdir -p /host /changes /guest
mount -t 9p -o ro,trans=virtio,version=9p2000.L,msize=512000,cache=loose host /host
mount -t tmpfs tmpfs /changes
mkdir /changes/upper /changes/work
mount -t overlay -o lowerdir=/host,upperdir=/changes/upper,workdir=/changes/work overlay /guest
cp /unit /guest/etc/systemd/system/tower-guest.service
# The machine's own generators would look for its disks and services.
export SYSTEMD_GENERATOR_PATH=/nonexistent
exec switch_root /guest /lib/systemd/systemd --unit=tower-guest.service
END
  (cd "$folder" && find . | "$busybox" cpio -o -H newc 2> /dev/null) > "$state/initramfs.cpio"
}

# start_guest CLUSTER: boots the worker of a cluster whose control plane runs outside, where it is much quicker.
start_guest() {
  step "Booting the emulated node, which takes some minutes"
  [ -x /lib/systemd/systemd ] || fail "the emulated node boots this machine's systemd, which is not installed"
  # Its start every few minutes would take most of the one processor.
  kube "$1" -n tower patch cronjob tower-breakglass-reaper --patch '{"spec": {"suspend": true}}' > /dev/null
  kube "$1" -n tower delete jobs --all > /dev/null
  make_initramfs "$1"
  mke2fs -q -t ext4 -O ^has_journal "$state/disk" 8G > /dev/null
  ip -n tower-lab tuntap add guest mode tap
  join_bridge guest 0
  local kernel=("$emulator"/kernel/boot/vmlinuz-*) share=local,security_model=none,multidevs=remap
  local libraries=$emulator/usr/lib/x86_64-linux-gnu
  # In the node's cgroups, so that it has a node's share of the processors.
  # shellcheck disable=SC2016
  start_isolated guest tower-lab bash -c 'while read -r group; do echo $$ > "$group/cgroup.procs"; done < "$0"; exec "$@"' \
    "$state/$1/cgroups" env LD_LIBRARY_PATH="$libraries:${libraries/\/usr\/lib\/x86//lib/x86}" QEMU_MODULE_DIR="$libraries/qemu" \
    "$emulator/usr/bin/qemu-system-x86_64" -L "$emulator/usr/share/qemu" -L "$emulator/usr/share/seabios" \
    -accel tcg -cpu Nehalem,+rdrand -smp 1 -m 3G -nodefaults -display none -serial stdio -no-reboot \
    -kernel "${kernel[0]}" -initrd "$state/initramfs.cpio" -append "console=ttyS0 quiet panic=-1 mitigations=off" \
    -virtfs "$share,path=/,mount_tag=host,readonly=on" -virtfs "$share,path=$state/logs,mount_tag=logs" \
    -drive "file=$state/disk,format=raw,if=virtio,cache=unsafe" \
    -netdev tap,id=lab,ifname=guest,script=no,downscript=no -device virtio-net-pci,netdev=lab,romfile=
  patience=900 await guest "the emulated node to register" kube "$1" get node "$1-node"
  publish_text .guest_logs "$state/logs"
}

remove_guest_network() {
  if ip -n tower-lab link show guest &> /dev/null; then ip -n tower-lab link del guest; fi
}
