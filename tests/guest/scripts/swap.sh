# shellcheck shell=dash source=tests/guest/scripts/common.sh
. /common.sh
. /oom.sh
configure '[capture]' 'max-pause = max' 'max-hold = max'
inquest install
mkswap /dev/vda >/dev/null
swapon /dev/vda

crash() {
  kill -SEGV "$pid"
  wait "$pid" 2>/dev/null
}

# Starts a subject that is half in swap, in a cgroup whose parent has the limits.
start_swapped() {
  cgroup tight memory.max=8M memory.swap.max=max cgroup.subtree_control=+memory
  cgroup tight/inner
  WITHIN=tight/inner start threads=2 zeros=14
  cgroup tight "memory.swap.max=$(($(cat $CGROUPS/tight/memory.swap.current) + 2048 * 1024))"
}

start_swapped
inquest snapshot --for 0 "$pid"
outcome swapped-live
start_swapped
crash
outcome swapped-crash
cgroup roomy memory.max=2M
WITHIN=roomy start zeros=3
inquest snapshot --for 0 "$pid"
outcome swapped-with-room

# Usage: start_in_swap NAME STEP...
# Starts a subject that is all in swap, and has room for 600 KiB of it.
start_in_swap() {
  cgroup "$1"
  WITHIN=$1
  shift
  start "$@"
  cgroup "$WITHIN" memory.reclaim=100M memory.swap.max=0 2>/dev/null
  cgroup "$WITHIN" "memory.max=$(($(cat "$CGROUPS/$WITHIN/memory.current") + 600 * 1024))"
  WITHIN=
}

# The arguments are at the top of the stack, and make it 1.5 MB deep.
word=name=$(printf %0100000d 0)
set --
for _ in $(seq 15); do set -- "$@" "$word"; done
start_in_swap deep "$@"
inquest snapshot --for 0 "$pid"
cgroup deep memory.max=max
outcome swapped-stack
start_in_swap wide threads=200
inquest snapshot --for 0 "$pid"
cgroup wide memory.max=max
outcome swapped-threads

cgroup holes memory.max=4M memory.swap.max=0
WITHIN=holes start reserve-memfd=8
inquest snapshot --for 0 "$pid"
outcome holes

# The guest is booted with proc_mem.force_override=never.
cgroup refused
WITHIN=refused start variety=/tmp
cgroup refused memory.reclaim=100M 2>/dev/null
inquest snapshot --for 0 "$pid"
keep refused-live
cgroup refused memory.reclaim=100M 2>/dev/null
crash
keep refused-crash

any_status_has() {
  sed 's|.*|/proc/&/status|' $CGROUPS/collector/cgroup.procs | xargs grep -qs "$1" /dev/null
}

# A helper cannot lock its memory until it has started, so we are not frozen at that moment.
freeze_when_locked() {
  cgroup collector cgroup.freeze=1
  until grep -q '^frozen 1' $CGROUPS/collector/cgroup.events; do :; done
  any_status_has '^VmLck:[[:space:]]*0 kB' || return 0
  cgroup collector cgroup.freeze=0
  return 1
}

# Usage: squeeze NAME PATTERN
# Once the status of one of our processes matches, sends all that it can of them to swap.
squeeze() {
  until any_status_has "$2" && freeze_when_locked; do
    kill -0 "$snapshot" || return
  done
  cgroup collector memory.reclaim=200M 2>/dev/null
  while read -r each; do
    echo "$(grep -E '^(Name|Uid|Seccomp|VmSwap):' "/proc/$each/status" | cut -f2 | xargs)" \
      "$(cat "/proc/$each/oom_score_adj")"
  done <$CGROUPS/collector/cgroup.procs >"/out/$1"
  cgroup collector cgroup.freeze=0
}

cgroup collector
start threads=60 noise=3
within collector inquest snapshot --for 0 --staging 0 "$pid" &
snapshot=$!
squeeze while-stopped '^Name:.*trace'
squeeze while-examined '^Seccomp:.2'
wait $snapshot
outcome squeezed

# A hook runs last of all, when every key has been read and put away.
cat >/tmp/unlocked <<'END'
for each in $(pidof inquest); do
  echo "process $each"
  awk '/^[0-9a-f]+-/ { mapping = $0 } /^VmFlags:.* wr / && !/ lo / { print mapping }' /proc/$each/smaps
done >/out/unlocked
END
configure '[capture]' 'max-pause = max' 'on-capture = /bin/sh /tmp/unlocked'
start
inquest snapshot --for 0 "$pid"
outcome to-the-end
swapoff /dev/vda
