#!/usr/bin/env bash
# The machine that a real node runs on: namespaces, and a cgroup in each hierarchy. The library
# carries this file, and runs the function that the first argument names, in the cluster's folder.
#
# The node's mounts, network and processes all end with its first process. Only the cgroups have to
# be removed, so they are written down in real-node/cgroups before they are made.
set -euo pipefail

die() {
  echo "$1" >&2
  exit 1
}

# plan NAME prints a line for each hierarchy: type, controllers, mount point, and our cgroup.
plan() {
  local target type root options controllers own
  findmnt -rn -t cgroup,cgroup2 -o TARGET,FSTYPE,FSROOT,FS-OPTIONS |
    while read -r target type root options; do
      [[ $target == /sys/fs/cgroup* ]] || continue
      if [[ $type == cgroup2 ]]; then
        # At the top, since a cgroup that has processes can't hand its controllers down.
        echo "$type rw $target $target/$1"
        continue
      fi
      # Below the caller's, so that its limits hold for the pods too.
      while IFS=: read -r _ controllers own; do
        [[ ,$options, == *,$controllers,* ]] || continue
        own=${own#"${root%/}"}
        echo "$type $controllers $target $target${own%/}/$1"
      done </proc/self/cgroup
    done
}

# With cgroup v2, processes live only in leaves.
join_cgroups() {
  local cgroup
  while read -r _ _ _ cgroup; do
    [[ ! -d $cgroup/init ]] || cgroup+=/init
    echo $$ >"$cgroup/cgroup.procs"
  done <real-node/cgroups
}

# boot PROGRAM... becomes the process that the node lasts as long as.
boot() {
  local cgroup file
  while read -r _ _ _ cgroup; do
    mkdir "$cgroup"
    for file in cpuset.cpus cpuset.mems; do
      [[ ! -f ${cgroup%/*}/$file ]] || cat "${cgroup%/*}/$file" >"$cgroup/$file"
    done
  done <real-node/cgroups
  join_cgroups
  exec unshare --cgroup bash real-node/host.sh isolate "$@"
}

isolate() {
  local type cgroup
  while read -r type _ _ cgroup; do
    [[ $type != cgroup2 ]] || mkdir "$cgroup/init"
  done <real-node/cgroups
  join_cgroups
  exec unshare --net --ipc --uts --mount --propagation private --pid --fork --kill-child \
    --mount-proc bash real-node/host.sh init "$@"
}

# The folders that the node's programs write to are in memory, and hide the host's. The cluster's
# folder and our programs may be among what is hidden, so they appear in /run.
mount_folders() {
  local program
  mkdir real-node/{run,volumes}
  mount -t tmpfs -o mode=755 run real-node/run
  mkdir real-node/run/{bin,keelson,volumes}
  mount --bind real-node/volumes real-node/run/volumes
  mount --bind . real-node/run/keelson
  for program in "$@"; do
    touch "real-node/run/bin/${program##*/}"
    mount --bind "$program" "real-node/run/bin/${program##*/}"
  done
  mount --rbind real-node/run /run
  cd /run/keelson
  mount -t tmpfs -o mode=755 lib /var/lib
  mount -t tmpfs -o mode=755 log /var/log
}

# Only the network's settings and our cgroups stay writable.
mount_kernel() {
  local type controllers target setting
  umount --lazy /sys
  mount -t sysfs sysfs /sys
  mount -o remount,bind,ro /sys
  grep -q '^cgroup2 rw /sys/fs/cgroup ' real-node/cgroups || mount -t tmpfs cgroups /sys/fs/cgroup
  while read -r type controllers target _; do
    mkdir -p "$target"
    mount -t "$type" -o "$controllers" "$type" "$target"
  done <real-node/cgroups

  mount --bind /proc/sys /proc/sys
  mount --bind /proc/sys/net /proc/sys/net
  mount -o remount,bind,ro /proc/sys
  # A kubelet won't start unless these read as it likes.
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    echo "${setting#*=}" >"/run/${setting//\//.}"
    mount --bind "/run/${setting//\//.}" "/proc/sys/${setting%=*}"
  done
}

make_network() {
  ip link set lo up
  # Without an address of its own, a bridge borrows that of a pod, which may leave.
  ip link add pods address 02:00:0a:58:00:01 type bridge
  ip address add 10.88.0.1/16 dev pods
  ip link set pods up
  ip route add 10.96.0.0/16 dev pods
  echo 1 >/proc/sys/net/ipv4/ip_forward
  # A reply from a pod behind a Service has to pass the rules that the request did.
  [[ -d /proc/sys/net/bridge ]] ||
    die "the kernel lacks br_netfilter. Load it with: modprobe br_netfilter"
  echo 1 >/proc/sys/net/bridge/bridge-nf-call-iptables
}

init() {
  mount_folders "$@"
  mount_kernel
  mount --make-rshared /
  make_network
  # While it waits, the shell also reaps the node's orphans.
  sleep infinity &
  : >real-node/booted
  wait
}

# enter PID COMMAND... runs one of the node's own programs.
enter() {
  join_cgroups
  exec nsenter --target "$1" --net --ipc --uts --mount --cgroup \
    --pid="/proc/$1/ns/pid_for_children" "${@:2}"
}

# The ids of all that runs in the node's cgroups.
processes() {
  local cgroup
  while read -r _ _ _ cgroup; do
    find "$cgroup" -name cgroup.procs -exec cat {} + 2>/dev/null || true
  done <real-node/cgroups | sort -u
}

kill_later_processes() {
  local later
  SECONDS=0
  while mapfile -t later < <(processes | grep -vxFf real-node/first-processes) && ((${#later[@]})); do
    ((SECONDS < 50)) || die "the processes ${later[*]} won't end"
    kill -KILL "${later[@]}" 2>/dev/null || true
    sleep 0.1
  done
}

# Inside the node: drops what doesn't outlast a reboot.
forget() {
  local table
  [[ -d /run/keelson/real-node ]] || die "this is not a sandbox's node"
  { findmnt -rn -o TARGET | grep -E '^/(var/lib/kubelet/pods|run/containerd|run/netns)/' || true; } |
    sort -r | xargs -r umount --lazy
  rm -rf --one-file-system /run/containerd /run/netns/*
  for table in nat filter; do
    iptables -t "$table" --flush
    iptables -t "$table" --delete-chain
  done
}

# remove_cgroups <PLAN waits for the processes that are being killed.
remove_cgroups() {
  local cgroup cgroups=()
  while read -r _ _ _ cgroup; do
    [[ $cgroup != /sys/fs/cgroup/* || ${cgroup##*/} != keelson-node-* ]] || cgroups+=("$cgroup")
  done
  for cgroup in "${cgroups[@]}"; do
    # With cgroup v1, a frozen process doesn't die.
    find "$cgroup" -name freezer.state -exec tee {} + <<<THAWED &>/dev/null || true
  done
  SECONDS=0
  for cgroup in "${cgroups[@]}"; do
    while [[ -d $cgroup ]] && ! find "$cgroup" -depth -type d -delete 2>/dev/null; do
      ((SECONDS < 50)) || die "the cgroup $cgroup still has processes"
      sleep 0.1
    done
  done
}

sweep() { remove_cgroups <real-node/cgroups; }

# Outlives the cluster's owner, which holds the lock, and sweeps should that be killed.
outlive() {
  exec <real-node/cgroups
  cd /
  flock 0
  remove_cgroups
}

"$@"
