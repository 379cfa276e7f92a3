# shellcheck shell=dash source=tests/guest/scripts/common.sh
. /common.sh
configure '[capture]' 'max-pause = 4s'
V1=/tmp/freezer
mkdir $V1
mount -t cgroup -o freezer freezer $V1
mkdir -p $V1/pod/app
cgroup pod/app

freeze_v1() { echo FROZEN >$V1/pod/freezer.state; await grep -q FROZEN $V1/pod/freezer.state; }
thaw_v1() { echo THAWED >$V1/pod/freezer.state; }
freeze_v2() { cgroup pod cgroup.freeze=1; await grep -q 'frozen 1' $CGROUPS/pod/cgroup.events; }
thaw_v2() { cgroup pod cgroup.freeze=0; }

# A subreaper's clone is its own child, as in a container.
start_in_pod() {
  WITHIN=pod/app start reaper "$@"
  echo "$pid" >$V1/pod/app/cgroup.procs
}

now() { cut -d. -f1 /proc/uptime; }

# Usage: finish NAME FREEZER STARTED
finish() {
  echo $(($(now) - $3)) >"/out/$1.seconds"
  "thaw_$2"
  sleep 1
  record "$1-left" sh -c "grep -h State /proc/$pid/status; echo clones: \$(grep -l '^Name:.subject' /proc/[0-9]*/status | grep -vc /$pid/)"
  keep "$1"
  stop
}

for freezer in v1 v2; do
  start_in_pod
  freeze_$freezer
  started=$(now)
  inquest snapshot --for 0 --fork "$pid"
  finish before-$freezer $freezer "$started"

  start_in_pod noise=4
  FAULT=stall:1 FAULT_CALLS=/tmp/calls-$freezer inquest-faulty snapshot --for 0 --staging 0 --fork "$pid" &
  capture=$!
  await grep -q '^State:.T' /proc/$capture/status
  freeze_$freezer
  started=$(now)
  kill -CONT $capture
  wait $capture
  finish during-$freezer $freezer "$started"
done

# inquest cannot see this freeze, just as it cannot see one that begins right after its check.
start_in_pod
freeze_v2
started=$(now)
unshare -m sh -c "umount $CGROUPS && inquest snapshot --for 0 --fork $pid"
finish unseen v2 "$started"
