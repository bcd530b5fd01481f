#!/bin/sh
# On the host: replaces the driver in Huawei's order of firmware, driver, reboot.
# It runs again after the reboot. Exit code 3 tells the operator that retrying won't help.
# With the argument "check" it only unpacks the package, and with "find" only looks for it.
set -u
root=${HOST_ROOT:-}
source=${HOST_DRIVER_SOURCE_PATH:?}
# Under /run, so that a reboot removes it.
unbooted=$root/run/npu-driver-awaits-reboot

fail() {
  echo "$1"
  exit 3
}

lower() { echo "$1" | tr '[:upper:]' '[:lower:]'; }

has_version() {
  installed=$(sed -n 's/^Version=//p' "$root/usr/local/Ascend/driver/version.info")
  [ "$(lower "$installed")" = "$(lower "$DRIVER_VERSION")" ]
}

is_installed() { has_version && "$root/usr/local/sbin/npu-smi" info >/dev/null; }

# Prints the one file in directory $1, at most $3 deep, that is named like $2.
only() {
  found=$(find "$1" -maxdepth "$3" -type f -iname "$2")
  [ -n "$found" ] && [ "$(echo "$found" | wc -l)" -eq 1 ] && echo "$found"
}

# Sets $package.
find_package() {
  # Huawei writes both x86-64 and x86_64.
  name="*_${DRIVER_VERSION}_linux-$(uname -m | sed 's/_/[-_]/').zip"
  package=$(only "$source" "$name" 1) || fail "$source must hold exactly one package named $name"
  # The default directory is under /tmp, where anyone could have left a file.
  [ -z "$(find "$source" "$package" -maxdepth 0 \( ! -user "$(id -u)" -o -perm /022 \))" ] ||
    fail "$source and $package must belong to root and be writable by nobody else"
}

# Sets $firmware and $driver to the two installers, in the directory $work.
unpack() {
  find_package
  for program in unzip bash; do
    command -v "$program" >/dev/null || fail "the node needs the program $program"
  done
  work=$(mktemp -d) || fail "cannot make a temporary directory"
  trap 'rm -rf "$work"' EXIT
  unzip -qo "$package" -d "$work/outer" || fail "cannot unzip $package: it is damaged, or the disk is full"
  contents=$work/outer
  # A download from Huawei holds the package proper, beside its signature (.cms) and a .crl.
  if [ -z "$(find "$contents" -iname '*npu-driver*.run')" ] && inner=$(only "$contents" '*.zip' 3); then
    contents=$work/inner
    unzip -qo "$inner" -d "$contents" || fail "cannot unzip ${inner##*/} in $package: it is damaged, or the disk is full"
  fi
  firmware=$(only "$contents" '*npu-firmware*.run' 3) || fail "$package must hold one firmware .run file"
  driver=$(only "$contents" '*npu-driver*.run' 3) || fail "$package must hold one driver .run file"
}

upgrade() {
  output=$(bash "$1" --nox11 --upgrade --quiet 2>&1) || fail "${1##*/} --upgrade failed: $(echo "$output" | tail -n 5)"
  echo "$output"
  if echo "$output" | grep -qi reboot; then reboot_asked=true; fi
}

replace() {
  unpack
  reboot_asked=false
  upgrade "$firmware"
  upgrade "$driver"
  rm -rf "$work"
  if "$reboot_asked"; then touch "$unbooted"; fi
}

case ${1:-} in
  find) has_version || find_package; exit ;;
  check) is_installed || unpack; exit ;;
esac
[ -e "$unbooted" ] || is_installed || replace
if [ -e "$unbooted" ]; then
  touch "$root/run/reboot-required"
  if [ "$NPU_REBOOT" = true ]; then systemctl reboot; fi
  echo "waiting for a reboot"
  while [ -e "$unbooted" ]; do sleep 1; done
fi
is_installed || fail "driver $DRIVER_VERSION does not work after its upgrade"
