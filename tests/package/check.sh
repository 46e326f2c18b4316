#!/usr/bin/env bash
# Builds consumer/ outside the checkout, as a user would, and runs its controllers in a sandbox.
#
#   check.sh cloned COMPILER                     find_package and the demo, installed from a git URL
#   check.sh installed COMPILER BUILD_FOLDER     find_package, from a tree that has been moved
#   check.sh fetched COMPILER                    FetchContent, from a git URL
#   check.sh fetched-without-linking COMPILER    the same, with only the generator and core built
set -euo pipefail

mode=$1 compiler=$2
root=$(cd "$(dirname "$0")/../.." && pwd -P)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
  echo "error: $*" >&2
  exit 1
}

# No build type: Keelson must not choose one. Its own sources would trip these warnings.
own_flags='-Wall -Wextra -Wpedantic -Wconversion -Wno-missing-field-initializers -Werror'
options=(-G Ninja -DCMAKE_BUILD_TYPE= "-DCMAKE_CXX_COMPILER=$compiler"
  "-DCMAKE_CXX_FLAGS=$own_flags" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON --no-warn-unused-cli)
for package in benchmark CLI11 GTest ZLIB; do
  options+=("-DCMAKE_DISABLE_FIND_PACKAGE_$package=ON")
done

jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

# A repository of its own, so that it holds what hasn't been committed too.
publish() {
  mkdir "$work/keelson"
  cp -R "$root"/{CMakeLists.txt,README.md,cmake,deploy,docs,examples,include,schema,src} "$work/keelson"
  local git=(env -u GIT_DIR -u GIT_INDEX_FILE -u GIT_WORK_TREE GIT_CONFIG_GLOBAL=/dev/null
    git -C "$work/keelson" -c user.name=test -c user.email=test@example.com)
  "${git[@]}" init --quiet --initial-branch=main
  "${git[@]}" add .
  "${git[@]}" commit --quiet --message=Snapshot
}

case $mode in
  installed) cmake --install "$3" --component library --prefix "$work/first" >/dev/null ;;
  cloned)
    publish
    git clone --quiet "file://$work/keelson" "$work/clone"
    cmake -S "$work/clone" -B "$work/clone/build" "-DCMAKE_CXX_COMPILER=$compiler"
    cmake --build "$work/clone/build" --parallel "$jobs"
    cmake --install "$work/clone/build" --prefix "$work/first" >/dev/null
    rm -rf "$work/clone" "$work/keelson"
    env -C "$work" first/bin/keelson demo --shards 2 --exit
    ;;
  *) publish ;;
esac

if [[ -d $work/first ]]; then
  prefix="$work/moved tree"
  mv "$work/first" "$prefix"
  [[ -z $(find "$prefix"/{include,lib*} -type l) ]] || fail "the installed tree has links."
  ! grep -rlF -e "$root/" -e "$work/first" --include='*.cmake' --include='*.h' "$prefix" ||
    fail "those files name the checkout or the first prefix."
  options+=("-DCMAKE_PREFIX_PATH=$prefix" -DCMAKE_DISABLE_FIND_PACKAGE_Boost=ON)
else
  options+=("-DKEELSON_URL=file://$work/keelson"
    -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0)
fi

cp -R "$root/tests/package/consumer" "$work/consumer"
cp -R "$root"/examples/{greeter.cpp,rollout_api.cpp,website} "$work/consumer"
cmake -S "$work/consumer" -B "$work/build" "${options[@]}"
cd "$work/build"

command=$(grep '"command".*/greeter\.dir/' compile_commands.json)
! grep -E ' -([DOfWw])' <<<"${command/$own_flags/}" || fail "Keelson added to a user's flags."

build() { cmake --build . --parallel "$jobs" --target "$@"; }

if [[ $mode == fetched-without-linking ]]; then
  # Ninja can compile a program's source without the libraries that it will link.
  build CMakeFiles/greeter.dir/Unity/unity_0_cxx.cxx.o website_api_header
  planned=$(ninja -t commands greeter)
  grep -q 'libkeelson_runtime\.a' <<<"$planned" || fail "greeter wouldn't link the library."
  ! grep -E 'libkeelson_(sandbox|rollout|cli)\.a|libz\.' <<<"$planned" || fail "greeter needs a job."
  exit
fi

build all website-check
! readelf --dynamic greeter | grep -F libz.so || fail "greeter needs zlib."
./greeter_test
website/website-check website/website-operator "$work/consumer/website/crd.yaml"
