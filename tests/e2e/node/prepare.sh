#!/usr/bin/env bash
# prepare.sh DIRECTORY BINARY IMAGE: fills DIRECTORY with all that a node boots from.
# No image can be pulled, so there are three of our own: busybox, java, and BINARY as IMAGE.
set -euo pipefail
here=$(dirname "$0")
# shellcheck source=tests/e2e/node/lib.sh
source "$here/lib.sh"
readonly node=$1 binary=$2 image=$3

cp "$here"/{boot.sh,containerd.toml,kubelet.yaml,pods.conflist} "$node"
cp "$E2E_KUBELET" "$node/kubelet"
cd "$(mktemp -d)"
copy_busybox busybox
pack busybox busybox:e2e '{"Env":["PATH=/bin"],"Cmd":["sleep","1d"]}' "$node/busybox.image"
copy_busybox java
copy_java "$PWD/java" java.base
pack java java:e2e '{"Env":["PATH=/bin:/java/bin"]}' "$node/java.image"
copy_program headroom "$binary" /headroom
strip headroom/headroom
pack headroom "$image" '{"Entrypoint":["/headroom"]}' "$node/headroom.image"
