#!/usr/bin/env bash
# qemu.sh DIRECTORY: boots a node on the kernel in E2E_KERNEL, with cgroup v2 alone.
set -euo pipefail
# shellcheck source=tests/e2e/node/lib.sh
source "$(dirname "$0")/lib.sh"
readonly node=$1
# In the order in which they load.
readonly modules=(virtio_ring virtio virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci
  failover net_failover virtio_net veth overlay virtio_blk dm-mod)

root=$(mktemp -d)
copy_busybox "$root"
for program in containerd containerd-shim-runc-v2 ctr runc dmsetup; do
  copy_program "$root" "$(command -v "$program")" "/bin/$program"
done
for program in ptp host-local loopback; do
  copy_program "$root" "/usr/lib/cni/$program" "/usr/lib/cni/$program"
done
cp -r "$node" "$root/node"
copy_program "$root" "$node/kubelet" /node/kubelet
mkdir "$root"/{dev,etc,modules,proc,sys,tmp}
echo 'root:x:0:0::/:/bin/sh' >"$root/etc/passwd"
touch "$root/etc/hosts" "$root/etc/resolv.conf"
for module in "${modules[@]}"; do
  find "$E2E_KERNEL" -name "$module.ko*" -exec cp {} "$root/modules" \;
done

# runc can't pivot away from an initramfs, so everything moves to a tmpfs first.
cat >"$root/init" <<INIT
#!/bin/sh
export PATH=/bin
for module in ${modules[*]}; do insmod /modules/\$module.ko*; done
mkdir /.root && mount -t tmpfs tmpfs /.root && cp -a /* /.root
exec switch_root /.root /bin/sh -ec '
  mount -t proc proc /proc
  mount -t sysfs sysfs /sys
  mount -t devtmpfs devtmpfs /dev
  mount -t cgroup2 -o nsdelegate cgroup2 /sys/fs/cgroup
  cd /node
  # A linear volume on a partition, as LVM makes it.
  dmsetup create disk --noudevsync --table "0 524288 linear /dev/vda1 0"
  mkdir disk
  mount -t ext4 /dev/dm-0 disk
  exec ./boot.sh'
INIT
chmod +x "$root/init"
(cd "$root" && find . | cpio --quiet --create --format=newc) >"$root.cpio"
rm -r "$root"
make_disk "$root.img"

ip tuntap add node mode tap
connect_node
enter_cgroups
exec qemu-system-x86_64 -accel tcg -smp 2 -m 3G \
  -nodefaults -no-reboot -display none -serial stdio \
  -netdev tap,id=node,ifname=node,script=no,downscript=no -device virtio-net-pci,netdev=node,romfile= \
  -drive file="$root.img",format=raw,if=virtio,cache=unsafe \
  -kernel "$E2E_KERNEL"/boot/vmlinuz-* -initrd "$root.cpio" -append 'console=ttyS0 quiet panic=-1 mitigations=off tsc=reliable'
