# shellcheck shell=dash source=tests/guest/scripts/common.sh
. /common.sh
configure '[capture]' 'core = stacks'
mount -t tracefs tracefs /sys/kernel/tracing

is_done() {
  [ ! -e /tmp/go ] || ! grep -qs '^State:.[^Z]' "/proc/$pid/status"
}

# Usage: probe FUNCTION [OPTION]...
probe() {
  rm -f /tmp/ready /tmp/go
  probed "$1" /tmp/ready /tmp/go &
  pid=$!
  await test -e /tmp/ready
  inquest snapshot --for 1m --probe "$@" $pid &
  capture=$!
  await sh -c "ls -l /proc/$capture/fd | grep -q perf_event"
  await grep -qs nanosleep "/proc/$capture/wchan"
  touch /tmp/go
  await is_done
  kill $capture
  wait $capture
  record "$1-state" grep State /proc/$pid/status
  keep "$1"
  stop
}

for function in switching escaping recursing tail_calling pointed_at; do probe $function; done
probe holding_data --probe misread --probe exchanging --probe patched

record cpus cat /sys/devices/system/cpu/possible /sys/devices/system/cpu/online
start threads=100 requests=60
inquest snapshot --for 1s --max-pause 1m --profile --trace marks "$pid"
keep offline-cpus
stop
