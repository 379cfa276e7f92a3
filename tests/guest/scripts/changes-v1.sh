# shellcheck shell=dash source=tests/guest/scripts/watching.sh
. /watching.sh

echo '-cpu -memory -io -pids' >$CGROUPS/cgroup.subtree_control
umount $CGROUPS
mount -t tmpfs cgroups $CGROUPS
mkdir $CGROUPS/memory $CGROUPS/cpuacct
mount -t cgroup -o cpuacct cpuacct $CGROUPS/cpuacct
mkdir -p "$CGROUPS/cpuacct/$CONTAINER"
await mount -t cgroup -o memory memory $CGROUPS/memory
cgroup "memory/$CONTAINER" memory.limit_in_bytes=8M
watching oom-kill --cgroup '/kubepods*/*pod[0-9a-f]*'
overflow "memory/$CONTAINER"
ends pod-v1

rm /dev/kmsg
watching oom-kill --cgroup '/kubepods*/*pod[0-9a-f]*'
overflow "memory/$CONTAINER"
ends no-log
