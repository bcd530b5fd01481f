#!/bin/sh
# On the host: gives containerd the handler $RUNTIME_CLASS, and restarts it only if that is new.
# With the argument "watch", does so every $CHECK_INTERVAL seconds.
# It judges by `containerd config dump`, because in containerd 1.x an imported file that mentions
# the CRI plugin replaces all that the main file says about that plugin.
set -eu
root=${HOST_ROOT:-}
PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
binary=/var/lib/npu-container-toolkit/runtime/ascend-docker-runtime

fail() {
  echo "$1"
  exit 1
}

# Sets $live, which containerd reads; $main, which we edit; $containerd, the program; and $units,
# of which one is restarted.
locate() {
  live=$root/etc/containerd/config.toml main=$live containerd=containerd units=containerd
  [ "$CONTAINERD_SOCKET" = /run/k3s/containerd/containerd.sock ] || return 0
  # k3s and RKE2 write their configuration from a template at each start.
  if [ -d "$root/var/lib/rancher/rke2/agent" ]; then
    home=$root/var/lib/rancher/rke2 containerd=$home/bin/containerd units="rke2-server rke2-agent"
  else
    home=$root/var/lib/rancher/k3s containerd=$home/data/current/bin/containerd units="k3s k3s-agent"
  fi
  live=$home/agent/etc/containerd/config.toml main=$live.tmpl
  if has_version 3 "$live"; then main=${live%/*}/config-v3.toml.tmpl; fi
}

has_version() { grep -Eqs "^[[:space:]]*version[[:space:]]*=[[:space:]]*$1" "$2"; }

# Sets $effective to the configuration as containerd reads it.
dump() { effective=$("$containerd" --config "$live" config dump); }

# Prints the effective value of the key $2, in any case, in the CRI table whose name ends with $1.
setting() {
  printf '%s\n' "$effective" | tr -d "\"'" | awk -v table="$1]" -v key="$2" '
    $1 ~ /^\[/ { inside = substr($1, length($1) - length(table) + 1) == table }
    inside && tolower($1) == key { print $3; exit }'
}

# Prints whether the handler $1 leaves cgroups to systemd.
systemd_cgroup() {
  if [ "$(setting ".runtimes.$1.options" systemdcgroup)" = true ]; then echo true; else echo false; fi
}

has_handler() { [ -n "$(setting ".runtimes.$1" runtime_type)" ]; }

# Prints the name of the handler whose cgroup driver ours must share.
model() { if has_handler runc; then echo runc; else setting .containerd default_runtime_name; fi; }

# A handler of that name that runs another program is the user's, and is taken as it is.
is_configured() {
  has_handler "$RUNTIME_CLASS" && {
    [ "$(setting ".runtimes.$RUNTIME_CLASS.options" binaryname)" != "$binary" ] ||
      [ "$(systemd_cgroup "$RUNTIME_CLASS")" = "$(systemd_cgroup "$(model)")" ]
  }
}

# Prints the files that could take the handler: the main one, and imports that set up the CRI plugin.
candidates() {
  echo "$main"
  printf '%s\n' "$effective" | sed -n 's/^imports = \[\(.*\)\]/\1/p' | tr , '\n' | tr -d "\"'" | while read -r import; do
    if [ "$import" != "$live" ] && grep -qs '^[^#]*io\.containerd\.grpc\.v1\.cri' "$import"; then echo "$import"; fi
  done
}

# Prints the file $1 with the handler in place of any earlier one of that name.
with_handler() {
  awk -v name="$RUNTIME_CLASS" '
    { line = $0; gsub(/["\047 \t\r]/, "", line) }
    line ~ /^\[/ { earlier = index(line, ".runtimes." name "]") || index(line, ".runtimes." name ".") }
    line ~ /^[{][{]/ { earlier = 0 }
    !earlier && $0 != "# Added by headroom."' "$1"
  plugin=io.containerd.grpc.v1.cri
  if has_version '[3-9]' "$live"; then
    plugin=io.containerd.cri.v1.runtime
  elif [ "$main" = "$live" ] && ! grep -q '^[^#]*\.runtimes\.' "$1"; then
    # containerd 1.x drops its built-in runc handler once a file names any other.
    printf '\n[plugins."%s".containerd.runtimes.runc]\n  runtime_type = "io.containerd.runc.v2"\n' "$plugin"
  fi
  cat <<TOML

# Added by headroom.
[plugins."$plugin".containerd.runtimes.$RUNTIME_CLASS]
  runtime_type = "io.containerd.runc.v2"
[plugins."$plugin".containerd.runtimes.$RUNTIME_CLASS.options]
  BinaryName = "$binary"
  SystemdCgroup = $wanted_cgroup
TOML
}

# Makes standard input the content of the file $1, all at once, and keeps its mode and any link to it.
overwrite() {
  target=$(readlink -f "$1")
  cp -p "$target" "$target.new"
  cat >"$target.new"
  mv "$target.new" "$target"
}

# Beside the main file, where no pattern for a directory of imports matches it.
backup_of() { echo "${main%/*}/${1##*/}.before-headroom"; }

# Adds the handler to the file $1, and notes that containerd has yet to load it.
edit() {
  cp -p "$1" "$(backup_of "$1")"
  echo "$1" >"$main.unloaded"
  text=$(with_handler "$1")
  printf '%s\n' "$text" | overwrite "$1"
}

undo() {
  overwrite "$1" <"$(backup_of "$1")"
  rm -f "$main.unloaded"
}

restart() {
  for unit in $units; do
    if systemctl is-active --quiet "$unit"; then service=$unit; fi
  done
  systemctl restart "${service:?none of the services $units is active}"
}

# Edits the first file in which the handler takes effect.
add_handler() {
  wanted_cgroup=$(systemd_cgroup "$(model)")
  if [ "$main" != "$live" ]; then
    [ -s "$main" ] || echo '{{ template "base" . }}' >"$main"
    if grep -qF ".runtimes.$RUNTIME_CLASS]" "$main" && ! has_handler "$RUNTIME_CLASS"; then
      fail "$main has the handler $RUNTIME_CLASS but containerd has not, and another restart would not help"
    fi
    edit "$main"
    return
  fi
  files=$(candidates)
  while read -r file; do
    edit "$file"
    if dump && is_configured; then return; fi
    undo "$file"
  done <<FILES
$files
FILES
  fail "the handler $RUNTIME_CLASS takes effect in none of: $files"
}

configure() {
  locate
  if [ "$main" = "$live" ] && [ ! -s "$live" ]; then
    mkdir -p "${live%/*}"
    "$containerd" config default >"$live.new"
    mv "$live.new" "$live"
  fi
  dump || fail "containerd cannot read $live"
  if ! is_configured; then
    has_version '[2-9]' "$live" || fail "$live must have version = 2 or later"
    if [ "$main" = "$live" ] || [ ! -e "$main.unloaded" ]; then add_handler; fi
  fi
  [ -e "$main.unloaded" ] || return 0
  file=$(cat "$main.unloaded")
  file=${file:-$main}
  if ! restart; then
    undo "$file"
    restart
    fail "containerd did not start with the handler $RUNTIME_CLASS, so $file was put back"
  fi
  rm -f "$main.unloaded"
  { dump && is_configured; } || fail "$file has the handler $RUNTIME_CLASS, but it has no effect on $live"
  echo "added the handler $RUNTIME_CLASS to $file"
}

trap 'exit 0' TERM
configure
while [ "${1:-}" = watch ]; do
  sleep "$CHECK_INTERVAL" &
  wait
  configure
done
