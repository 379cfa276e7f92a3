# shellcheck shell=dash source=tests/guest/scripts/common.sh
. /common.sh
configure '[capture]' 'core = stacks'

start
inquest snapshot --for 100ms --trace sched "$pid"
keep no-tracefs
stop
mount -t tracefs tracefs /sys/kernel/tracing

start user=1002 dumpable=1
subject-static user=1002 "sh=INQUEST_HOME=/tmp/home inquest snapshot -r /keys/owner --for 100ms --profile --trace sched $pid"
mv /tmp/home/store /out/refused
stop

cgroup service cpu.max='20000 100000'
WITHIN=service start requests=60
inquest snapshot --for 2s --trace marks "$pid"
keep throttled
cgroup service cpu.max=max
inquest snapshot --for 1s --trace marks "$pid"
keep unthrottled
stop

touch /tmp/lock
start calls=/tmp/lock
inquest snapshot --for 500ms --trace syscalls "$pid"
keep quick-calls
subject-static hog-lock=/tmp/lock &
inquest snapshot --for 1s --trace file "$pid"
keep slow-calls
kill -9 $!
stop

# Starts a snapshot, and waits until it records.
recording() {
  inquest snapshot "$@" &
  capture=$!
  await sh -c "ls -l /proc/$capture/fd | grep -q perf_event"
  await grep -qs nanosleep "/proc/$capture/stack"
}

rm -f /tmp/go
subject-static probed=5 ready=/tmp/begun await=/tmp/go probed=321 ready=/tmp/called wait &
pid=$!
await test -e /tmp/begun
recording --for 1m --probe probed_function $pid
touch /tmp/go
await test -e /tmp/called
kill $capture
wait $capture
keep probe

code() { dd "if=/proc/$pid/mem" bs=1 skip=$((0x$(cat /keys/address))) count=1 2>/dev/null | od -An -tx1; }
code >/out/code-before
recording --for 1m --probe probed_function --profile --trace sched,syscalls $pid
code >/out/code-during
kill -9 $capture
wait $capture
await is_idle
code >/out/code-after
record events-left sh -c 'ls -l /proc/*/fd 2>/dev/null | grep perf_event'
record target-left grep State /proc/$pid/status
stop

# The target makes system calls while inquest is stopped and cannot empty the buffer.
start flood
kill -STOP $pid
recording --for 1m --trace syscalls $pid
kill -STOP $capture
kill -CONT $pid
sleep 1
kill -CONT $capture
kill $capture
wait $capture
keep overflow
stop

# The server's bundle is of another boot, and is sealed after the clock has been set at least 5 s
# ahead. date drops the fraction of a second.
rm /tmp/go
mkfifo /tmp/requests /tmp/replies
subject-static name=server ready=/tmp/server reply wait <>/tmp/requests 1<>/tmp/replies &
server=$!
subject-static name=client ready=/tmp/client await=/tmp/go ask=20 ready=/tmp/asked wait <>/tmp/replies 1<>/tmp/requests &
client=$!
await test -e /tmp/server
await test -e /tmp/client
recording --for 1m --trace marks --incident INC-1 $server
server_capture=$capture
recording --for 1m --trace marks --incident INC-1 $client
touch /tmp/go
await test -e /tmp/asked
kill $capture
wait $capture
date -s "@$(($(date +%s) + 7))"
echo 11111111-2222-3333-4444-555555555555 >/tmp/boot_id
mount --bind /tmp/boot_id /proc/sys/kernel/random/boot_id
hostname far-away
kill $server_capture
wait $server_capture
keep two-hosts
