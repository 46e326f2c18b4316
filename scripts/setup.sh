# shellcheck shell=bash disable=SC2034
# What the other scripts share: installing what is missing, and configuring the build. Sourcing
# this moves to the top of the checkout.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

build_dir=build/release

build_packages=(
  ca-certificates cmake g++ ninja-build pkgconf
  libboost1.81-dev libcli11-dev libexpected-dev libfmt-dev libnghttp2-dev
  libprotozero-dev libsimdjson-dev libssl-dev libxxhash-dev libyaml-dev
  prometheus-cpp-dev zlib1g-dev
)
test_packages=(clang-19 curl git libgmock-dev libgtest-dev)
clang_packages=(clang-19 libclang-rt-19-dev llvm-19)
lint_packages=(clang-format-19 clang-tidy-19 shellcheck)

# src/sandbox/programs.cpp asks for the same versions, and looks in the same folder.
oldest_etcd=3.4.16
oldest_kubernetes=1.34.0
conda_packages=(etcd=3.4 kubernetes-server=1.34 kubernetes-client=1.34)
cache_dir=${XDG_CACHE_HOME:-}
[[ $cache_dir == /* ]] || cache_dir=${HOME:-}/.cache
kubernetes_dir=$cache_dir/keelson/kubernetes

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
  say "Installing ${missing[*]}"
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive
    apt-get -qq -o DPkg::Lock::Timeout=120)
  # One broken source fails the update, but may have nothing to do with our packages.
  "${apt[@]}" update >&2 || true
  "${apt[@]}" install --no-install-recommends --no-remove "${missing[@]}" >&2 ||
    die "the packages couldn't be installed." "${advice[@]}"
}

# Whether the program $1 runs and is new enough.
usable() {
  local oldest=$oldest_kubernetes ask=(--version) answer
  case ${1##*/} in
    etcd) oldest=$oldest_etcd ;;
    kubectl) ask=(version --client) ;;
  esac
  answer=$(ETCD_UNSUPPORTED_ARCH=arm64 "$1" "${ask[@]}" 2>/dev/null) &&
    [[ $answer =~ [0-9]+\.[0-9]+\.[0-9]+ ]] &&
    printf '%s\n' "$oldest" "${BASH_REMATCH[0]}" | sort --version-sort --check=quiet
}

missing_kubernetes() {
  local program
  for program in etcd kube-apiserver kube-controller-manager kube-scheduler kubectl; do
    usable "$program" || usable "$kubernetes_dir/bin/$program" || printf ' %s' "$program"
  done
}

install_kubernetes() {
  local missing client
  missing=$(missing_kubernetes)
  [[ $missing ]] || return 0
  # A shell set up for conda has functions in place of programs, and these variables.
  for client in micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}"; do
    have "$client" || continue
    say "Installing etcd and Kubernetes from conda-forge into $kubernetes_dir"
    mkdir -p "${kubernetes_dir%/*}"
    rm -rf "$kubernetes_dir"
    "$client" create --yes --quiet --prefix "$kubernetes_dir" --override-channels \
      --channel conda-forge "${conda_packages[@]}" >&2 ||
      die "$client couldn't install ${conda_packages[*]} from conda-forge."
    missing=$(missing_kubernetes)
    [[ -z $missing ]] || die "these were installed, but don't run:$missing"
    return
  done
  die "these programs are missing or too old:$missing" \
    "Either install micromamba, mamba or conda and try again, which fetches" \
    "  ${conda_packages[*]}" \
    "from conda-forge, or put them on PATH yourself: etcd $oldest_etcd or later, and the others" \
    "from Kubernetes $oldest_kubernetes or later."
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

# run_tests [LABEL] builds the tests and runs them, two at a time.
run_tests() {
  local target=all only=()
  if (($#)); then
    target=tests_$1
    only=(--label-regex "^$1\$")
  fi
  install_kubernetes
  build "$target" || return
  ctest --test-dir "$build_dir" --output-on-failure --no-tests=error \
    --parallel "${CTEST_PARALLEL_LEVEL:-2}" "${only[@]}"
}
