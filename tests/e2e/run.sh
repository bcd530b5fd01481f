#!/usr/bin/env bash
# Runs the end-to-end test with its node in `namespaces` or under `qemu`.
# The test gets its own network and process namespaces, so nothing of it is reachable or survives.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=tests/e2e/node/lib.sh
source tests/e2e/node/lib.sh

export E2E_NODE=${1:?usage: run.sh namespaces|qemu}
readonly cache=${XDG_CACHE_HOME:-$HOME/.cache}/headroom

install_packages() {
  local need missing=()
  for need in "$@"; do
    command -v "${need%%=*}" >/dev/null || missing+=("${need#*=}")
  done
  ((${#missing[@]})) || return 0
  command -v apt-get >/dev/null || die "install these first: ${missing[*]}"
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

find_kubelet() {
  local beside
  beside=$(dirname "$(readlink -f "$(tests/tools.sh)/kube-apiserver")")/kubelet
  command -v "$beside" || command -v kubelet || die "put kubelet in PATH, or install micromamba"
}

# Unpacks Debian's cloud kernel without installing it.
find_kernel() {
  local package
  if [[ ! -d $cache/kernel ]]; then
    apt-get update -qq >&2
    package=$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends:/ { print $2; exit }')
    (cd "$TMPDIR" && apt-get download -qq "$package" && dpkg-deb -x ./*.deb kernel) >&2 ||
      die "set E2E_KERNEL to an unpacked kernel package"
    mkdir -p "$cache" && mv "$TMPDIR/kernel" "$cache/kernel"
  fi
  echo "$cache/kernel"
}

# Picks the program of one kind of target from cargo's messages.
executable() {
  sed -n 's/.*"kind":\["'"$1"'"\].*"executable":"\([^"]*\)".*/\1/p'
}

clean_up() {
  local cgroup
  trap '' INT TERM
  [[ -z $(jobs -pr) ]] || kill -KILL %%
  for cgroup in $(node_cgroups); do
    # Its processes take a moment to die.
    for _ in {1..100}; do
      [[ -d $cgroup ]] || break
      find "$cgroup" -depth -type d -delete 2>/dev/null || sleep 0.1
    done
    [[ ! -d $cgroup ]] || echo "cannot remove $cgroup" >&2
  done
  rm -rf "$TMPDIR"
}

((EUID == 0)) || die "the end-to-end test needs root"
install_packages containerd=containerd runc=runc /usr/lib/cni/ptp=containernetworking-plugins \
  busybox=busybox-static ip=iproute2 strip=binutils sfdisk=fdisk mkfs.ext4=e2fsprogs jlink=default-jdk-headless
E2E_KUBELET=$(find_kubelet)
built=$(cargo test --locked --test e2e --no-run --message-format=json-render-diagnostics)
program=$(executable test <<<"$built")
CARGO_BIN_EXE_headroom=$(executable bin <<<"$built")
export CARGO_BIN_EXE_headroom

TMPDIR=$(mktemp -d -t headroom-e2e.XXXXXX)
export TMPDIR E2E_KUBELET E2E_CGROUP=headroom-e2e-$$
trap clean_up EXIT
if [[ $E2E_NODE == qemu ]]; then
  install_packages qemu-system-x86_64=qemu-system-x86 cpio=cpio dmsetup=dmsetup
  E2E_KERNEL=${E2E_KERNEL:-$(find_kernel)}
  export E2E_KERNEL
fi

# In the background, so that a signal reaches the trap at once. 198.18.0.0/16 holds the Services.
# shellcheck disable=SC2016
unshare --net --pid --fork --kill-child --mount-proc sh -ec \
  'ip link set lo up; ip route add local 198.18.0.0/16 dev lo; "$0" --nocapture "$@"' "$program" "${@:2}" &
wait $!
