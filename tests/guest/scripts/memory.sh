# shellcheck shell=dash source=tests/guest/scripts/common.sh
. /common.sh
. /oom.sh
configure '[capture]' 'max-pause = max' 'max-hold = max'
inquest install
mkswap /dev/vda >/dev/null
swapon /dev/vda

# The memory controller can move to v1 only while v2 has never used it.
echo -memory >$CGROUPS/cgroup.subtree_control
mkdir /v1
await mount -t cgroup -o memory memory /v1 2>/dev/null
CGROUPS=/v1
cgroup old memory.limit_in_bytes=8M
WITHIN=old start zeros=14
cgroup old memory.swappiness=0
inquest snapshot --for 0 "$pid"
outcome swapped-v1

swapoff /dev/vda

# Usage: leave MIB
# Starts a bystander that takes all the available memory but this much.
leave() {
  start "zeros=$(($(awk '/^MemAvailable/ { print int($2 / 1024) }' /proc/meminfo) - $1))"
}

for n in $(seq 16); do
  ln /bin/subject-static "/bin/service-$n"
  "service-$n" heap=2 "ready=/tmp/ready-$n" wait &
  services="${services:-} $!"
  await test -e "/tmp/ready-$n"
done
leave 40
# shellcheck disable=SC2086
{ kill -SEGV $services; wait $services; } 2>/dev/null
outcome many-handlers

start threads=1000
crowd=$pid
leave 32
inquest snapshot --for 0 "$crowd"
outcome many-threads
kill -9 "$crowd"
