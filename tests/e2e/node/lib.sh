# shellcheck shell=bash
# What the end-to-end scripts share.

die() {
  echo "$*" >&2
  exit 1
}

# copy_program ROOT PROGRAM PATH: puts PROGRAM at PATH under ROOT, with the libraries that it needs.
copy_program() {
  local library
  install -D "$2" "$1$3"
  for library in $(ldd "$2" 2>/dev/null | grep -o '/[^ ]*'); do
    install -D "$library" "$1$library"
  done
}

copy_busybox() {
  local applet
  copy_program "$1" "$(command -v busybox)" /bin/busybox
  for applet in $(busybox --list | grep -vx busybox); do
    ln -s busybox "$1/bin/$applet"
  done
}

# copy_java ROOT MODULES: puts a Java runtime with these modules in /java under ROOT.
copy_java() {
  local library
  jlink --add-modules "$2" --no-header-files --no-man-pages --output "$1/java"
  for library in $(ldd "$1"/java/bin/java "$1"/java/lib/{,server/}*.so | awk '/^\t/' | grep -o '/[^ ]*' | sort -u); do
    [[ $library == "$(realpath "$1")"/* ]] || install -D "$library" "$1$library"
  done
}

# pack DIRECTORY TAG CONFIG ARCHIVE: makes an image in the format of `docker save`.
pack() {
  local digest architecture
  tar -C "$1" -cf layer.tar .
  digest=$(sha256sum layer.tar | cut -d' ' -f1)
  architecture=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
  printf '{"architecture":"%s","os":"linux","config":%s,"rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' \
    "$architecture" "$3" "$digest" >config.json
  printf '[{"Config":"config.json","RepoTags":["%s"],"Layers":["layer.tar"]}]' "$2" >manifest.json
  tar -cf "$4" manifest.json config.json layer.tar
}

# make_disk FILE: a disk with one partition of 256 MiB, 1 MiB from its start, that holds ext4.
make_disk() {
  truncate -s 257M "$1"
  echo 2048,,L | sfdisk --quiet "$1"
  mkfs.ext4 -q -b 4096 -E offset=1048576,lazy_itable_init=0 "$1" 256M
}

# The cgroups that hold the node: on v1 a child of our own in each hierarchy.
node_cgroups() {
  local controllers path
  if [[ -e /sys/fs/cgroup/cgroup.controllers ]]; then
    echo "/sys/fs/cgroup/$E2E_CGROUP"
    return
  fi
  while IFS=: read -r _ controllers path; do
    [[ -z $controllers ]] || echo "/sys/fs/cgroup/${controllers#name=}${path%/}/$E2E_CGROUP"
  done </proc/self/cgroup
}

# set_if_present FILE VALUE
set_if_present() {
  [[ ! -e $1 ]] || echo "$2" >"$1"
}

# Moves this shell into the cgroups of the node, which cap its memory.
enter_cgroups() {
  local cgroup file
  for cgroup in $(node_cgroups); do
    mkdir "$cgroup"
    for file in cpuset.cpus cpuset.mems; do
      [[ ! -e $cgroup/../$file ]] || set_if_present "$cgroup/$file" "$(<"$cgroup/../$file")"
    done
    set_if_present "$cgroup/memory.limit_in_bytes" "$((${E2E_POD_MIB:-1024} + 3072))M"
    set_if_present "$cgroup/memory.max" "$((${E2E_POD_MIB:-1024} + 3072))M"
    # The whole node would otherwise weigh as much as one busy process beside it.
    set_if_present "$cgroup/cpu.shares" 16384
    echo $$ >"$cgroup/cgroup.procs"
  done
}

# Our end of the link `node`. The node is 198.19.0.2, and its pods are in 198.19.1.0/24.
connect_node() {
  ip address add 198.19.0.1/24 dev node
  ip link set node up
  ip route add 198.19.1.0/24 via 198.19.0.2
}
