# shellcheck shell=bash disable=SC2034
# What the other scripts share: installing what is missing, and configuring the build. Sourcing
# this moves to the top of the checkout.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

build_dir=build/release

build_packages=(
  ca-certificates cmake g++ make ninja-build pkgconf
  libboost1.81-dev libcli11-dev libexpected-dev libfmt-dev libnghttp2-dev
  libpq-dev libprotozero-dev libsimdjson-dev libsqlite3-dev libssl-dev libxxhash-dev
  libyaml-dev libzstd-dev prometheus-cpp-dev zlib1g-dev
)
test_packages=(busybox-static clang-19 curl git libgmock-dev libgtest-dev openssl)
deb_packages=(dpkg-dev file)
clang_packages=(clang-19 libclang-rt-19-dev llvm-19)
lint_packages=(clang-format-19 clang-tidy-19 shellcheck)
node_packages=(containerd containernetworking-plugins iproute2 iptables runc)
sync_test_packages=(chromium postgresql)
# Debian starts these as it installs them. Keelson only ever runs copies of its own.
unwanted_services=(containerd docker haproxy postgresql)

# src/sandbox/programs.cpp asks for the same versions, and looks in the same folders.
oldest_etcd=3.4.16
oldest_kubernetes=1.34.0
oldest_coredns=1.8.4
cache_dir=${XDG_CACHE_HOME:-}
[[ $cache_dir == /* ]] || cache_dir=${HOME:-}/.cache
kubernetes_dir=$cache_dir/keelson/kubernetes
node_dir=$cache_dir/keelson/node
helm_dir=$cache_dir/keelson/helm

say() { printf '%s\n' "$@" >&2; }

die() {
  say "error: $1" "${@:2}"
  exit 1
}

usage() {
  say "$@"
  exit 2
}

have() { command -v "$1" >/dev/null; }

has_service() { [[ -e /etc/init.d/$1 ]] || systemctl cat "$1.service" &>/dev/null; }

# turn_off_service NAME [sudo]
turn_off_service() {
  say "Turning off the service $1, which came with its package and isn't needed."
  if [[ -d /run/systemd/system ]]; then
    # Its socket would start it again.
    ! systemctl cat "$1.socket" &>/dev/null || "${@:2}" systemctl disable --now "$1.socket"
    "${@:2}" systemctl disable --now "$1.service"
  else
    "${@:2}" update-rc.d "$1" disable && "${@:2}" service "$1" stop
  fi >&2 || say "warning: $1 may still be running."
}

# install_packages PACKAGE...
install_packages() {
  if ! have dpkg-query; then
    say "This isn't Debian, so nothing is installed for you. The equivalents of these are needed:" \
      "  $*"
    return
  fi
  local installed package missing=() as_root=()
  installed=$(dpkg-query -W -f='${Package} ${db:Status-Status}\n' "$@" 2>/dev/null || true)
  for package in "$@"; do
    grep -qxF "$package installed" <<<"$installed" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  local advice=("Run this as root, then try again:"
    "  apt-get update && apt-get install --no-install-recommends ${missing[*]}")
  if ((EUID != 0)); then
    have sudo || die "some packages are missing." "${advice[@]}"
    as_root=(sudo)
  fi
  # A service that is already there is somebody's, and is left alone.
  local service absent=()
  for service in "${unwanted_services[@]}"; do
    has_service "$service" || absent+=("$service")
  done
  say "Installing ${missing[*]}"
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive
    apt-get -qq -o DPkg::Lock::Timeout=120)
  # One broken source fails the update, but may have nothing to do with our packages.
  "${apt[@]}" update >&2 || true
  "${apt[@]}" install --no-install-recommends --no-remove "${missing[@]}" >&2 ||
    die "the packages couldn't be installed." "${advice[@]}"
  for service in "${absent[@]}"; do
    ! has_service "$service" || turn_off_service "$service" "${as_root[@]}"
  done
}

# Whether the program $1 runs and is new enough.
usable() {
  local oldest=$oldest_kubernetes ask=(--version) answer
  case ${1##*/} in
    etcd) oldest=$oldest_etcd ;;
    coredns) oldest=$oldest_coredns ;;
    helm | weed) oldest=4.0 ask=(version) ;;
    kubectl) ask=(version --client) ;;
    nomad) oldest=1.10.0 ;;
    # conda-forge's build gives its version as `dev`.
    docker-compose)
      "$1" version &>/dev/null
      return
      ;;
  esac
  answer=$(ETCD_UNSUPPORTED_ARCH=arm64 "$1" "${ask[@]}" 2>/dev/null) &&
    [[ $answer =~ [0-9]+\.[0-9]+(\.[0-9]+)? ]] &&
    printf '%s\n' "$oldest" "${BASH_REMATCH[0]}" | sort --version-sort --check=quiet
}

# missing_programs FOLDER PROGRAM...
missing_programs() {
  local program
  for program in "${@:2}"; do
    usable "$program" || usable "$1/bin/$program" || printf ' %s' "$program"
  done
}

# install_programs FOLDER 'CONDA_PACKAGE...' PROGRAM...
install_programs() {
  local folder=$1 packages missing client
  read -ra packages <<<"$2"
  missing=$(missing_programs "$folder" "${@:3}")
  [[ $missing ]] || return 0
  # A shell set up for conda has functions in place of programs, and these variables.
  for client in micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}"; do
    have "$client" || continue
    say "Installing $2 from conda-forge into $folder"
    mkdir -p "${folder%/*}" || die "set XDG_CACHE_HOME to a folder that you can write to."
    rm -rf "$folder"
    "$client" create --yes --quiet --prefix "$folder" --override-channels \
      --channel conda-forge "${packages[@]}" >&2 ||
      die "$client couldn't install $2 from conda-forge."
    missing=$(missing_programs "$folder" "${@:3}")
    [[ -z $missing ]] || die "these were installed, but don't run:$missing"
    return
  done
  die "these programs are missing or too old:$missing" \
    "Either install micromamba, mamba or conda and try again, which fetches" \
    "  $2" \
    "from conda-forge, or put them on PATH yourself, in those versions or later."
}

install_kubernetes() {
  install_programs "$kubernetes_dir" 'etcd=3.4 kubernetes-server=1.34 kubernetes-client=1.34' \
    etcd kube-apiserver kube-controller-manager kube-scheduler kubectl
}

install_real_node() {
  install_packages "${node_packages[@]}"
  install_programs "$node_dir" 'kubernetes-node=1.34 coredns=1.8.4' kubelet kube-proxy coredns
}

# unpack_packages FOLDER PACKAGE... is for packages that would start a service if installed.
unpack_packages() {
  local package download=(env -C "$1" apt-get -qq download "${@:2}")
  say "Unpacking Debian's ${*:2} into $1"
  mkdir -p "$1"
  "${download[@]}" 2>/dev/null || { apt-get -qq update || true; "${download[@]}"; } >&2 ||
    die "Debian 12's ${*:2} couldn't be downloaded."
  for package in "$1"/*.deb; do
    dpkg-deb --extract "$package" "$1"
    rm "$package"
  done
}

# The etcd operator's tests upgrade from conda-forge's etcd to Debian's. Debian's is only unpacked:
# installed, it would start a service, and take the place of the sandbox's own on PATH.
install_etcd_releases() {
  local old=$cache_dir/keelson/etcd-3.4.16 new=$cache_dir/keelson/etcd-3.4.23
  install_programs "$old" etcd=3.4.16 "$old/bin/etcd"
  [[ -x $new/usr/bin/etcd ]] || unpack_packages "$new" etcd-client etcd-server
}

install_promtool() {
  local folder=$cache_dir/keelson/prometheus
  [[ -x $folder/usr/bin/promtool ]] || unpack_packages "$folder" prometheus
}

# tests/scheduler/backends looks in the same folder.
install_backends() {
  install_packages "${node_packages[@]}" docker.io
  install_programs "$cache_dir/keelson/backends" 'nomad=1.11 docker-compose=5' nomad docker-compose
}

# tests/deploy looks in the same folder.
install_helm() {
  install_programs "$helm_dir" kubernetes-helm=4 helm
}

# configure [OPTION=VALUE...] runs CMake, unless the build folder is already set up that way.
configure() {
  local setting flags=()
  if [[ ! -f $build_dir/build.ninja ]]; then
    flags=(-G Ninja)
    # The tests turn this on, which would rebuild everything. This compiler is known not to warn.
    [[ $("${CXX:-c++}" -dumpversion) != 12 ]] || flags+=(-DKEELSON_WERROR=ON)
  fi
  for setting in "$@"; do
    grep -qsx "${setting%%=*}:[A-Z]*=${setting#*=}" "$build_dir/CMakeCache.txt" ||
      flags+=("-D$setting")
  done
  ((${#flags[@]} == 0)) || cmake -S . -B "$build_dir" --log-level=WARNING "${flags[@]}" >&2
}

configure_tests() { configure KEELSON_BUILD_TESTS=ON KEELSON_WERROR=ON; }

# build TARGET...
build() {
  cmake --build "$build_dir" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "$@" >&2
}

# configure_clang NAME [OPTION=VALUE...] moves on to build/NAME. Each target there is compiled as
# one unit, which reads the heavy headers once and takes a third of the time.
configure_clang() {
  install_packages "${build_packages[@]}" "${test_packages[@]}" "${clang_packages[@]}"
  build_dir=build/$1
  CXX=clang++-19 configure KEELSON_BUILD_TESTS=ON KEELSON_WERROR=ON CMAKE_UNITY_BUILD=ON \
    CMAKE_UNITY_BUILD_BATCH_SIZE=0 "${@:2}"
}

# configure_sanitizer asan|tsan: the library alone, and unoptimised, which is the quickest to build.
configure_sanitizer() {
  local -A sanitizers=([asan]=address [tsan]=thread)
  configure_clang "$1" KEELSON_SANITIZE="${sanitizers[$1]}" CMAKE_BUILD_TYPE=None \
    KEELSON_BUILD_PROGRAMS=OFF
}

test_labels() {
  find tests bench -name CMakeLists.txt -exec grep -hoE '\bLABELS? [a-z_]+' {} + |
    cut -d ' ' -f 2 | sort -u
}

# check_label [LABEL]
check_label() {
  (($# == 0)) || test_labels | grep -xF -- "$1" >/dev/null ||
    usage "error: no test has the label '$1'." "The labels are: $(test_labels | xargs)"
}

# install_for_tests JOB
install_for_tests() {
  case $1 in
    badday)
      install_packages postgresql
      install_etcd_releases
      ;;
    deploy) install_packages haproxy postgresql && install_helm ;;
    edge) install_packages haproxy ;;
    etcd) install_etcd_releases ;;
    operations)
      install_promtool
      return
      ;;
    package)
      install_packages "${deb_packages[@]}" fish zsh
      return
      ;;
    sync) install_packages "${sync_test_packages[@]}" ;;
  esac
  # The rest is for tests that only root can run.
  ((EUID == 0)) || return 0
  [[ $1 == sync ]] || install_real_node
  case $1 in
    etcd) install_programs "$cache_dir/keelson/seaweedfs" seaweedfs=4 weed ;;
    scheduler) install_backends ;;
  esac
}

# run_tests [LABEL] builds the tests and runs them, two at a time.
run_tests() {
  local target=all only=() job
  if (($#)); then
    target=tests_$1
    only=(--label-regex "^$1\$")
  fi
  install_kubernetes
  for job in badday deploy edge etcd operations package rollout sandbox scheduler sync; do
    [[ ! -d $build_dir/tests/$job || ${1:-$job} != "$job" ]] || install_for_tests "$job"
  done
  build "$target" || return
  ctest --test-dir "$build_dir" --output-on-failure --no-tests=error \
    --parallel "${CTEST_PARALLEL_LEVEL:-2}" "${only[@]}"
}
