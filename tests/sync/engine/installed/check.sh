#!/usr/bin/env bash
# check.sh BUILD_FOLDER installs the library, and builds and runs the project beside this script.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cmake --install "$1" --component library --prefix "$work/prefix" >/dev/null
cmake -S "$(dirname "$0")" -B "$work/build" -G Ninja "-DCMAKE_PREFIX_PATH=$work/prefix"
cmake --build "$work/build"
cd "$work/build"
./mirror
