# shellcheck shell=dash source=tests/guest/scripts/common.sh disable=SC2119
. /common.sh
configure
mkdir -p /run
[ -e /proc/sys/kernel/core_modes ] || {
  record install inquest install --socket
  record listen inquest listen
  record pattern cat /proc/sys/kernel/core_pattern
  exit
}

# Under this name, "keep" waits for the handlers alone.
cp /bin/inquest /bin/listener
start_listener() {
  listener listen >/dev/null 2>/tmp/said &
  listener=$!
  await grep -q 'listening at' /tmp/said
  : >/tmp/said
}

record install inquest install --socket
record doctor-alone inquest doctor
start_listener
record doctor inquest doctor --test
keep self-test

subject-static heap=2 threads=2 leader-exits null
keep thread
echo 2 >/proc/sys/fs/suid_dumpable
subject-static user=1000 abort
keep setuid

# Crashes wait in the socket while the listener is stopped, and while another takes over.
kill -STOP $listener
old=$listener crashes=
for n in $(seq 12); do
  subject-static "name=queued$n" null &
  crashes="$crashes $!"
  await grep -qs '^CoreDumping:.1' "/proc/$!/status"
done
start_listener
kill -TERM $old
kill -CONT $old
subject-static name=later null
# shellcheck disable=SC2086 # a list of words
wait $crashes $old
keep upgrade

subject-static noise=24 null
killall -9 inquest
await is_idle
subject-static noise=8 null
kill -9 $listener
keep orphan
record doctor-dead inquest doctor
subject-static null
start_listener
kill $listener
wait $listener
record kernel-log dmesg
record uninstall inquest uninstall
record pattern cat /proc/sys/kernel/core_pattern
