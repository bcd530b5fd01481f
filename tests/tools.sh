#!/usr/bin/env bash
# Prints a directory that holds the programs that tests run, fetching them if need be: etcd, kubectl
# and the Kubernetes servers; given the argument `prometheus`, that and promtool; given `host`, the
# containerd and unzip that the scripts for NPU nodes call.
# It looks in KUBEBUILDER_ASSETS, then PATH, then a package archive, then the makers' releases.
# KUBERNETES_VERSION picks a version, and skips the first two. RELEASES_MIRROR is a URL under which
# the releases are, by host and path.
set -euo pipefail

readonly suite=${1:-kubernetes}
readonly cache=${XDG_CACHE_HOME:-$HOME/.cache}/headroom
readonly etcd_version=v3.5.21
readonly releases=${RELEASES_MIRROR:-https:/}
if [[ $suite == prometheus ]]; then
  readonly version=2.42.0 pinned=
  readonly programs=(prometheus promtool)
  from_archive() { from_debian; } # conda-forge has no promtool.
elif [[ $suite == host ]]; then
  readonly version=debian pinned=
  readonly programs=(containerd unzip)
  from_archive() { from_debian; }
else
  readonly version=${KUBERNETES_VERSION:-1.34.3} pinned=${KUBERNETES_VERSION:-}
  readonly programs=(etcd kubectl kube-apiserver kube-scheduler kube-controller-manager)
  from_archive() { from_conda; }
fi
readonly prefix=$cache/$suite-$version
readonly work=$prefix.download

is_complete() {
  local program
  for program in "${programs[@]}"; do
    [[ -x $1/$program ]] || return 1
  done
}

link_installed() {
  local program path
  mkdir -p "$1"
  for program in "${programs[@]}"; do
    path=$(PATH=${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS:}$PATH command -v "$program") || return 1
    [[ $(readlink "$1/$program") == "$path" ]] || ln -sf "$path" "$1/$program"
  done
}

# The from_* functions are called as conditions, where `set -e` has no effect, so each step is checked.
from_conda() {
  local conda
  conda=$(command -v micromamba || command -v mamba || command -v conda) || return 1
  rm -rf "$prefix"
  "$conda" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
    "kubernetes-server=$version" "kubernetes-client=${version%.*}" etcd
}

# Unpacks whatever version the distribution has. With package lists of its own, it needs no root.
from_debian() {
  local apt=(apt-get -qq -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o APT::Sandbox::User=root)
  local program
  command -v apt-get >/dev/null || return 1
  rm -rf "$work" "$prefix" && mkdir -p "$work/lists/partial" && "${apt[@]}" update || return 1
  # Newer releases package promtool separately from Prometheus.
  for program in "${programs[@]}"; do
    [[ -x $work/usr/bin/$program ]] ||
      (cd "$work" && "${apt[@]}" download "$program" && dpkg-deb -x "$program"_*.deb .) || return 1
  done
  mv "$work/usr" "$prefix" && rm -rf "$work"
}

from_releases() {
  local arch
  [[ $suite != host ]] || return 1
  case "$(uname -sm)" in
    "Linux x86_64") arch=amd64 ;;
    "Linux aarch64") arch=arm64 ;;
    *) return 1 ;;
  esac
  rm -rf "$work" && mkdir -p "$work/bin" || return 1
  if [[ $suite == prometheus ]]; then
    unpack "$releases/github.com/prometheus/prometheus/releases/download/v$version" sha256sums.txt \
      "prometheus-$version.linux-$arch" "${programs[@]}"
  else
    download_kubernetes "$arch" &&
      unpack "$releases/github.com/etcd-io/etcd/releases/download/$etcd_version" SHA256SUMS \
        "etcd-$etcd_version-linux-$arch" etcd
  fi && chmod +x "$work"/bin/* && rm -rf "$prefix" && mv "$work" "$prefix"
}

download_kubernetes() {
  local program url sum
  for program in "${programs[@]:1}"; do
    url=$releases/dl.k8s.io/release/v$version/bin/linux/$1/$program
    sum=$(curl -fsSL "$url.sha256") && download "$url" "$work/bin/$program" "$sum" || return 1
  done
}

# Takes a release's URL, the name of its checksums, an archive's stem, and the programs in it.
unpack() {
  local url=$1 sums=$2 stem=$3 sum
  shift 3
  sum=$(curl -fsSL "$url/$sums" | awk -v file="$stem.tar.gz" '$2 == file { print $1 }') &&
    download "$url/$stem.tar.gz" "$work/archive" "$sum" &&
    tar -xzf "$work/archive" -C "$work/bin" --strip-components=1 "${@/#/$stem/}" && rm "$work/archive"
}

download() {
  curl -fsSL -o "$2" "$1" && echo "$3  $2" | sha256sum --check --quiet
}

if [[ -z $pinned ]] && link_installed "$cache/installed"; then
  echo "$cache/installed"
  exit
fi
if ! is_complete "$prefix/bin"; then
  echo "Fetching ${programs[*]} into $prefix" >&2
  { from_archive >&2 && is_complete "$prefix/bin"; } || from_releases >&2 || {
    echo "Cannot fetch ${programs[*]}. Put them in PATH or KUBEBUILDER_ASSETS." >&2
    exit 1
  }
fi
echo "$prefix/bin"
