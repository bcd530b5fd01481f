#!/bin/sh
# The first process of a node. It runs in the directory that prepare.sh filled, with the cgroups
# mounted, a link `eth0`, and a disk mounted at `disk`.
set -eu

for directory in /run /var/lib /var/log /usr/libexec; do
  mkdir -p "$directory"
  mount -t tmpfs tmpfs "$directory"
done
mkdir /run/cni /var/lib/disk
mount --bind disk /var/lib/disk
cp pods.conflist /run/cni

# kubelet insists on these values. It gets copies, and the machine keeps its own.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  copy=$(mktemp -p /run)
  echo "${setting#*=}" >"$copy"
  [ ! -e "/proc/sys/${setting%=*}" ] || mount --bind "$copy" "/proc/sys/${setting%=*}"
done

if [ -e /sys/fs/cgroup/cgroup.controllers ]; then
  # A cgroup that hands controllers down can hold no process.
  mkdir /sys/fs/cgroup/init
  echo 0 >/sys/fs/cgroup/init/cgroup.procs
  sed 's/[^ ][^ ]*/+&/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control
fi

ip link set lo up
ip address add 198.19.0.2/24 dev eth0
ip link set eth0 up
ip route add default via 198.19.0.1
echo 1 >/proc/sys/net/ipv4/ip_forward

containerd --config containerd.toml >/var/log/containerd.log 2>&1 &
for image in *.image; do
  ctr --connect-timeout 60s -n k8s.io images import "$image"
done

# The test's shell on the node.
busybox nc -ll -p 23 -e /bin/sh &

# Pods get E2E_POD_MIB, or 1 GiB.
awk -v pods="${E2E_POD_MIB:-1024}" '/^MemTotal/ { print "systemReserved: {memory: " $2 - pods * 1024 "Ki}" }' /proc/meminfo >>kubelet.yaml
while true; do
  ./kubelet --config kubelet.yaml --kubeconfig kubeconfig --hostname-override node --node-ip 198.19.0.2 &
  echo $! >/run/kubelet.pid
  wait $! || true
  echo >>/run/kubelet.exits
  sleep 1
done
