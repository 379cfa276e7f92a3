# shellcheck shell=dash source=tests/guest/scripts/common.sh
. /common.sh
configure '[recorder]' 'sample-every = 250ms' \
  '[watch throttling]' 'cgroup = /throttled-*' 'when = cpu.throttled > 20% for 2s' \
  '[watch pressure]' 'cgroup = /pressed-*' 'when = memory.pressure > 20%' 'core = stacks' \
  '[watch leak]' 'cgroup = /leaking-*' 'when = memory > 70%' 'max-pause = 1m' \
  '[watch oom]' 'cgroup = /killed-*' 'when = oom-kill' \
  '[watch fds]' 'cgroup = /fds-*' 'when = fds > 200' \
  '[watch recorder]' 'cgroup = /crashing'
inquest install
inquest watch >/tmp/bundles 2>/out/watch.log &
watcher=$!

# Makes two cgroups with the same limit, NAME-sick and NAME-well, each with an idle process. The
# sleep is for watch, which looks for new cgroups every 2 s.
twins() {
  for twin in "$1-well" "$1-sick"; do
    cgroup "$twin" "$2"
    WITHIN=$twin start name=bystander threads=1
  done
  sleep 2.2
}

# Runs a process named culprit in NAME-sick until there is a bundle, and long enough after that for a
# wrong second bundle to appear.
culprit() {
  name=$1
  shift
  : >/tmp/bundles
  (within "$name-sick" subject-static name=culprit "$@" wait) &
  await test -s /tmp/bundles
  sleep 1.5
  kill -9 $! 2>/dev/null
  wait $! 2>/dev/null
  mkdir -m 700 "/out/$name"
  mv "$STORE"/*.inquest "/out/$name"
}

twins throttled cpu.max='20000 100000'
culprit throttled spin=1
twins pressed memory.high=8M
culprit pressed leak=20
twins leaking memory.max=40M
culprit leaking leak=6
record leak-events cat $CGROUPS/leaking-sick/memory.events
twins killed memory.max=20M
culprit killed zeros=64
twins fds pids.max=50
culprit fds fd-leak=150

cgroup crashing
WITHIN=crashing start zeros=4
sleep 3
kill -SEGV "$pid"
await sh -c "ls $STORE/*.inquest 2>/dev/null"
kill -9 $watcher
wait $watcher 2>/dev/null
keep crashing
(within crashing subject-static null)
keep unwatched

# Samples are so rare here that only a notification from the kernel can fire these watches.
configure '[recorder]' 'sample-every = 1h'
notified() {
  inquest watch --cgroup "$2" --when "$3" --count 1 --for 0 --core none 2>/tmp/log &
  await grep -qs watching /tmp/log
  (within "$2" subject-static "$4" wait) &
  await sh -c "ls $STORE/*.inquest 2>/dev/null"
  kill -9 $! 2>/dev/null
  keep "$1"
  rm /tmp/log
}
notified psi-event pressed-sick 'memory.pressure > 10%' leak=20
notified oom-event killed-sick oom-kill zeros=64
