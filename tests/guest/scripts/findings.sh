# shellcheck shell=dash source=tests/guest/scripts/common.sh
. /common.sh
configure '[capture]' 'core = stacks'

snapshot() {
  inquest snapshot --for "${2:-1s}" "$pid" >/dev/null
  keep "$1"
}

cgroup service cpu.max='20000 100000' memory.max=64M pids.max=20
WITHIN=service
start spin=1
snapshot throttled
cgroup service cpu.max=max
snapshot unthrottled
WITHIN='' subject-static spin=2 wait &
snapshot starved
kill -9 $!
stop

start threads=2 zeros=8
snapshot healthy
inquest snapshot --for 3s "$pid" >/dev/null &
await grep -qs nanosleep /proc/$!/wchan
(within service subject-static zeros=100)
wait $!
keep oom
snapshot after-oom 200ms
cgroup service io.max="$(cat /sys/block/vda/dev) riops=5"
(within service dd if=/dev/vda of=/dev/null bs=4096 count=1000 iflag=direct) &
snapshot beside-io
inquest snapshot --for 2s $! >/dev/null
keep io
kill -9 $!
stop

start threads=18 zeros=58
snapshot limits 0
stop

cgroup service memory.high=8M
start leak=20
await grep -q '^high [1-9]' $CGROUPS/service/memory.events
snapshot memory 3s
stop
