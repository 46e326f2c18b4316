#!/usr/bin/env bash
# deb.sh BUILD_FOLDER makes the Debian package, and uses it away from the checkout: its demo, its
# completions, and a user's program for each layer of its library.
set -euo pipefail

build=$1
root=$(cd "$(dirname "$0")/../.." && pwd -P)
work=$(mktemp -d)
demo=
trap '[[ -z $demo ]] || { kill $demo && wait $demo; } || true; rm -rf "$work"' EXIT
cd "$work"

fail() {
  echo "error: $*" >&2
  exit 1
}

(
  umask 077
  cpack --config "$build/CPackConfig.cmake" -B made -D CPACK_DEBIAN_COMPRESSION_TYPE=zstd
)
deb=$(echo made/keelson_*.deb)
dpkg-deb --extract "$deb" unpacked
usr=$work/unpacked/usr
keelson=$usr/bin/keelson

[[ $("$keelson" --version) == "keelson $(dpkg-deb --field "$deb" Version)" ]] ||
  fail "the program and the package differ in version."
! dpkg-deb --contents "$deb" | grep -vE '^(drwxr-xr-x|-rw-r--r--|-rwxr-xr-x|lrwxrwxrwx) root/root' ||
  fail "those have the wrong mode or owner."
! find unpacked -xtype l | grep . || fail "those links lead nowhere."
for file in lib/systemd/system/keelson-edge-agent.service usr/share/doc/keelson/{copyright,changelog.gz}; do
  [[ -s unpacked/$file ]] || fail "$file is missing."
done
for script in bash:bash-completion/completions/keelson fish:fish/vendor_completions.d/keelson.fish \
  zsh:zsh/vendor-completions/_keelson; do
  "$keelson" completion "${script%%:*}" | cmp - "$usr/share/${script#*:}"
done

depends=$(dpkg-deb --field "$deb" Depends)
[[ $depends == *libssl3* && $depends != *-dev* ]] || fail "the program needs: $depends"

advice=$(env -i HOME="$work" PATH=/nowhere "$keelson" demo 2>&1) && fail "the demo ran without etcd."
[[ $advice == *'micromamba create '*kubernetes-server* && $advice != *scripts/* ]] ||
  fail "this doesn't say how to get Kubernetes: $advice"

# It mostly waits, so it runs beside the build.
"$keelson" demo --shards 2 --keep >demo.log 2>&1 &
demo=$!

cp -R "$root/tests/package/layers" layers
cmake -S layers -B programs -G Ninja -DCMAKE_CXX_COMPILER=g++ "-DCMAKE_PREFIX_PATH=$usr" \
  -DCMAKE_CXX_FLAGS='-Wall -Wextra -Wpedantic -Wconversion -Wno-missing-field-initializers -Werror' \
  -DCMAKE_DISABLE_FIND_PACKAGE_Boost=ON --no-warn-unused-cli
cmake --build programs --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"

# Every library that those link must come with a package that apt would have installed.
recommends=", $(dpkg-deb --field "$deb" Recommends),"
mapfile -t linked < <(grep -oE '/usr/lib/[^ ]+\.so[.0-9]*' programs/build.ninja | sort -u)
((${#linked[@]})) || fail "no library is linked."
for library in "${linked[@]}"; do
  package=$(dpkg-query --search "${library%.so*}.so" | cut -d : -f 1)
  [[ $recommends == *", $package,"* ]] || fail "$package isn't recommended."
done

until grep -q 'rollout status' demo.log; do
  kill -0 $demo || fail "the demo ended: $(cat demo.log)"
  sleep 0.2
done
grep -E '^Pods recreated +0 of 25$' demo.log || fail "the demo said: $(cat demo.log)"

eval "$(grep 'export KUBECONFIG=' demo.log)"
for source in layers/*.cc; do
  name=uses-$(basename "$source" .cc)
  echo "Running $name"
  "programs/$name" || fail "$name failed."
done
