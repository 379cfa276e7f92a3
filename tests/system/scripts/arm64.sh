# shellcheck shell=dash source=tests/guest/scripts/common.sh disable=SC2119
. /common.sh
configure
cd /tmp || exit
inquest install
record doctor inquest doctor --test
keep self-test

crashed() {
  scene=$1
  shift
  subject-static "$@"
  keep "$scene"
}
crashed null heap=2 variety=/tmp threads=2 thread null
crashed wild-call null-call
crashed overflow thread recurse
crashed handled reraise null
crashed assert assert
record run inquest run -- subject-static threads=1 null
keep run

# This handler keeps the kernel's own core beside ours.
printf '%s\n' '#!/bin/sh' "trap '' PIPE" '/bin/tee /tmp/core 2>/dev/null | /bin/inquest crash "$@"' >/bin/both
chmod +x /bin/both
ours=$(cat /proc/sys/kernel/core_pattern)
echo "|/bin/both ${ours#* crash }" >/proc/sys/kernel/core_pattern
subject-static heap=2 variety=/tmp threads=2 null
await sh -c '! pidof both tee >/dev/null'
keep compared
gzip -1 <core >/out/compared.core.gz
echo "$ours" >/proc/sys/kernel/core_pattern

start heap=4 hold-registers threads=2
for mode in core=full fork low-pause; do
  inquest snapshot --for 0 --max-pause 1m --$mode "$pid"
  keep "${mode#*=}"
done
stop

# The subject exits if a register, a signal or a system call of its own goes wrong.
start checks
for _ in 1 2 3; do
  inquest snapshot --for 0 --max-pause 1m --fork "$pid"
  inquest snapshot --for 0 --max-pause 1m --low-pause "$pid" 2>/dev/null
done
sleep 0.3
record checks grep -E '^(State|TracerPid)' "/proc/$pid/status"
stop
keep checks

start locks=opposite
inquest snapshot --for 0 "$pid"
stop
keep deadlock

start split
inquest snapshot --for 1s --profile --core stacks "$pid"
keep profile
inquest watch --pid "$pid" --when 'cpu > 50%' --for 0 --count 1
stop
keep watch

CANARY=card-4000 exceptions default runtime 2>/dev/null
keep cxx
CANARY=card-4000 GOTRACEBACK=crash shop string 2>/out/go.printed
keep go
mkdir /payload/proc
mount -t proc proc /payload/proc
chroot /payload /usr/bin/python3 /parked.py &
pid=$!
await test -e /payload/stacks.json
cp /payload/stacks.json /out
inquest snapshot --for 0 --max-pause 1m "$pid"
stop
keep python

# The other way round: a bundle of x86-64 is read here.
record foreign inquest show -i /foreign/identity /foreign/b
