# shellcheck shell=dash source=tests/guest/scripts/common.sh
# What changes.sh and changes-v1.sh share: a pod that has a rule, and short watches.
. /common.sh
ID=$(printf '%064d' 7)
POD=kubepods.slice/kubepods-pod11111111_2222_3333_4444_555555555555.slice
# shellcheck disable=SC2034
CONTAINER=$POD/cri-containerd-$ID.scope
STATE=/run/containerd/io.containerd.runtime.v2.task/k8s.io/$ID
mkdir -p "$STATE"
printf '{"annotations": {"%s": "api", "%s": "api-1", "%s": "payments"}}' io.kubernetes.cri.container-name \
  io.kubernetes.cri.sandbox-name io.kubernetes.cri.sandbox-namespace >"$STATE/config.json"
configure '[rule payments]' 'container = payments/*' 'full = /keys/alpha'

# Usage: watching CONDITION OPTION...
watching() {
  rm -f /tmp/log
  inquest watch --for 0 --core none --cooldown 0 --when "$@" >/tmp/bundles 2>/tmp/log &
  watcher=$!
  await grep -qs watching /tmp/log
}

# Usage: ends NAME [SECONDS]
# Gives the watch some seconds of the guest's steady clock, and keeps what it has captured by then.
ends() {
  sleep "${2:-5}"
  kill "$watcher" 2>/dev/null
  wait "$watcher"
  cp /tmp/log "/out/$1.log"
  keep "$1"
}

# Runs a process named NAME in the cgroup until the kernel kills it.
overflow() {
  (within "$1" subject-static "name=${2:-victim}" zeros=16 wait) 2>/dev/null
}
