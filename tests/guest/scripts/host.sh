# shellcheck shell=dash source=tests/guest/scripts/common.sh
. /common.sh
configure
inquest install

cgroup collector memory.max=32M
start zeros=330
(within collector inquest snapshot --for 0 --max-pause 5m "$pid")
record collector-events cat $CGROUPS/collector/memory.events
stop
keep little-memory

# A clone of a process that writes all its memory would double it.
cgroup service memory.max=160M
WITHIN=service start noise=8 ledger
inquest snapshot --for 0 --fork --staging 0 "$pid"
record service-events cat $CGROUPS/service/memory.events $CGROUPS/service/pids.current
stop
keep clone-given-up

# The store is on a small file system of its own.
mount -t tmpfs -o size=100M,mode=700 store $STORE
subject-static reserve=2048 zeros=64 null
keep mostly-zeros

free_kib() { df -k $STORE | awk 'NR == 2 { print $4 }'; }
configure 'keep-free = 80M'
while :; do free_kib; done >/tmp/free &
subject-static noise=30 threads=1 null
await is_idle
kill $!
record least-free sh -c 'sort -n /tmp/free | head -n 1'
keep store-full

configure
subject-static noise=40 null &
await sh -c "[ \$(df -k $STORE | awk 'NR == 2 { print \$3 }') -gt 2000 ]"
killall -9 inquest
wait
await is_idle
record after-sigkill sh -c "inquest list --json; du -sk $STORE | cut -f1"

subject-static noise=40 null &
await sh -c "[ \$(df -k $STORE | awk 'NR == 2 { print \$3 }') -gt 2000 ]"
killall -TERM inquest
wait
keep sigterm

# This kernel was booted without PSI. Now it loses cgroup v2 too, then has both versions.
rmdir $CGROUPS/collector $CGROUPS/service
echo '-cpu -memory -io -pids' >$CGROUPS/cgroup.subtree_control
umount $CGROUPS
mount -t tmpfs cgroups $CGROUPS
for controller in cpu pids; do
  mkdir $CGROUPS/$controller
  await mount -t cgroup -o $controller cgroup $CGROUPS/$controller
done
cgroup cpu/old cpu.cfs_quota_us=20000
WITHIN=cpu/old start spin=1
inquest snapshot --core stacks "$pid"
keep v1
mkdir $CGROUPS/unified
mount -t cgroup2 cgroup $CGROUPS/unified
inquest snapshot --core stacks "$pid"
keep hybrid
