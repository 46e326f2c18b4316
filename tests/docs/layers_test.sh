#!/usr/bin/env bash
# scripts/layers refuses each way of breaking the layering, and lets the rest pass.
set -euo pipefail
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT
mkdir -p "$tree"/{include/keelson,src/core}
touch "$tree/src/core/spawn.h"

# expect STATUS FILE HEADER
expect() {
  local status=0
  mkdir -p "$tree/${2%/*}"
  echo "#include $3" >"$tree/$2"
  scripts/layers "$tree" || status=$?
  rm "$tree/$2"
  ((status == $1)) && return
  echo "FAILED: status $status for $3 in $2"
  exit 1
}

expect 0 src/cache/a.cpp '<keelson/client/client.h>'
expect 1 src/client/a.cpp '<keelson/cache/cache.h>'
expect 1 include/keelson/core/a.h '<keelson/api/object.h>'
expect 1 src/etcd/a.cpp '<keelson/rollout/kinds.h>'
expect 0 src/sync/a.cpp '<keelson/scheduler/model.h>'
expect 1 src/scheduler/a.cpp '<keelson/sync/store.h>'
expect 0 src/etcd/plan/a.cpp '"../spec.h"'
expect 1 src/etcd/plan/a.cpp '"../../core/spawn.h"'
expect 1 src/etcd/a.cpp '"core/spawn.h"'
expect 0 src/cli/a.cpp '"../sync/serve/view.h"'
expect 1 src/cli/a.cpp '"../core/spawn.h"'
expect 1 include/keelson/net/a.h '<openssl/ssl.h>'
expect 1 src/utils/a.cpp '<string>'
