# shellcheck shell=dash source=tests/guest/scripts/watching.sh
. /watching.sh

# Runs a command while the watcher cannot look.
unseen() {
  kill -STOP "$watcher"
  "$@"
  kill -CONT "$watcher"
}

cgroup slice cgroup.subtree_control='+cpu +memory +pids'
cgroup slice/busy
watching 'cpu.throttled > 20%' --cgroup slice/busy --count 1
echo '1000 100000' >$CGROUPS/slice/cpu.max
WITHIN=slice/busy start spin=1
ends new-quota
stop
echo max >$CGROUPS/slice/cpu.max

cgroup roomy
WITHIN=roomy start zeros=8
watching 'memory > 60%' --pid "$pid" --count 1
echo 12M >$CGROUPS/roomy/memory.max
ends lowered-limit
stop

start
cgroup tight memory.max=12M
(within tight subject-static zeros=8 wait) &
ballast=$!
watching 'memory > 60%' --pid "$pid" --count 1
echo "$pid" >$CGROUPS/tight/cgroup.procs
ends moved
kill -9 $ballast

watching 'threads > 0' --unit api --count 1
sleep 7
cgroup slice/api.service
echo "$pid" >$CGROUPS/slice/api.service/cgroup.procs
ends joined-unit
stop

cgroup late
cgroup late/controller
WITHIN=late/controller start threads=3
watching 'threads > 2' --cgroup late/controller --count 1
echo +pids >$CGROUPS/late/cgroup.subtree_control
ends new-controller
stop

cgroup jobs
seq 1030 | sed "s,^,$CGROUPS/jobs/old-," | xargs mkdir
watching 'cpu > 5%' --cgroup 'jobs/*'
cgroup jobs/real
echo '10000 100000' >$CGROUPS/jobs/cpu.max
WITHIN=jobs/real start spin=1
# A search of so many cgroups takes seconds here.
for _ in $(seq 30); do [ -s /tmp/bundles ] || sleep 1; done
stop
rmdir $CGROUPS/jobs/old-*
sleep 5
record histories ls /run/inquest
record descriptors ls "/proc/$watcher/fd"
ends crowded 0

brief() {
  cgroup "$1" memory.max=8M
  overflow "$@"
  rmdir "$CGROUPS/$1"
}
watching oom-kill --cgroup 'slice/job-*'
unseen brief slice/job-1
ends brief 3

again() {
  overflow slice/again "$1"
  rmdir $CGROUPS/slice/again
  cgroup slice/again memory.max=8M
}
cgroup slice/again memory.max=8M
watching oom-kill --cgroup slice/again
unseen again first
sleep 0.3
overflow slice/again second
ends made-anew

watching oom-kill --name sudden
cgroup sudden memory.max=8M
unseen overflow sudden sudden
ends sudden 3

long=$(printf '%0250d' 1)
odd=$(printf 'odd/a\\x2db,task=c,task_memcg=/\303\251\t;')/$long/$long
cgroup odd cgroup.subtree_control=+memory
mkdir -p "$CGROUPS/$odd"
for level in "${odd%/*/*/*}" "${odd%/*/*}" "${odd%/*}"; do
  echo +memory >"$CGROUPS/$level/cgroup.subtree_control"
done
cgroup "$odd" memory.max=8M
printf %s "/$odd" >/out/odd-path
watching oom-kill --cgroup 'odd/*'
overflow "$odd" 'x\,task=y'
ends odd-names

cgroup kubepods.slice cgroup.subtree_control=+memory
cgroup "$POD" cgroup.subtree_control=+memory
cgroup "$CONTAINER" memory.max=8M
watching oom-kill --cgroup '/kubepods*/*pod[0-9a-f]*'
overflow "$CONTAINER"
ends pod-v2
