#!/usr/bin/env bash
# check.sh BUILD_FOLDER copies the project beside this script out of the checkout, and runs it.
set -euo pipefail
here=$(dirname "$0")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cp "$here/CMakeLists.txt" "$here/../memory_adapter.h" "$work"
cmake --install "$1" --component library --prefix "$work/prefix" >/dev/null
cmake -S "$work" -B "$work/build" -G Ninja "-DCMAKE_PREFIX_PATH=$work/prefix"
cmake --build "$work/build"
"$work/build/own_backend"
