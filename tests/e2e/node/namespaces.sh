#!/usr/bin/env bash
# namespaces.sh DIRECTORY: boots a node on this kernel. Like a container, it sees only its own
# cgroups, mounts, processes and network.
set -euo pipefail
# shellcheck source=tests/e2e/node/lib.sh
source "$(dirname "$0")/lib.sh"
readonly node=$1

mount_own_cgroups() {
  local controllers name
  if [[ -e /sys/fs/cgroup/cgroup.controllers ]]; then
    umount /sys/fs/cgroup
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    return
  fi
  umount --recursive /sys/fs/cgroup
  mount -t tmpfs tmpfs /sys/fs/cgroup
  while IFS=: read -r _ controllers _; do
    [[ -n $controllers ]] || continue
    mkdir "/sys/fs/cgroup/${controllers#name=}"
    mount -t cgroup -o "$controllers" cgroup "/sys/fs/cgroup/${controllers#name=}"
    for name in ${controllers//,/ }; do
      [[ $controllers != *,* ]] || ln -s "$controllers" "/sys/fs/cgroup/$name"
    done
  done </proc/self/cgroup
}

case ${2:-outside} in
  outside)
    exec 3</proc/self/ns/net
    enter_cgroups
    exec unshare --cgroup --net --ipc --uts --pid --fork --kill-child --mount-proc "$0" "$node" inside
    ;;
  inside)
    ip link add eth0 type veth peer name node netns /proc/self/fd/3
    export -f connect_node
    nsenter --net=/proc/self/fd/3 bash -ec connect_node
    mount_own_cgroups
    cd "$node"
    make_disk disk.img
    mkdir disk
    mount -o loop,offset=1048576 disk.img disk
    exec ./boot.sh 3<&-
    ;;
esac
