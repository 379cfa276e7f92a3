# shellcheck shell=dash source=tests/guest/scripts/common.sh disable=SC2119
. /common.sh
configure
cd /tmp || exit

start heap=8
record idle inquest snapshot --for 0 --low-pause "$pid"
stop
keep idle

# Linux 6.1 cannot track writes, and has no more to show.
grep -q "Linux 6.7" /out/idle.out && exit

# It rewrites all of 64 MiB, again and again.
start ledger
record fast inquest snapshot --for 0 --low-pause "$pid"
stop
keep fast

start changes=amr >/out/table
record changing inquest snapshot --for 0 --max-pause 1m --low-pause "$pid"
stop
keep changing

# Each read waits for most of a second, while its pages are pinned.
head -c 8388608 /dev/urandom >/dev/ram0
sync
ln -s /dev/ram0 direct
cgroup slow
WITHIN=slow start changes=d >/out/direct-table
sleep 3
echo "$(cat /sys/block/ram0/dev) rbps=1400000" >$CGROUPS/slow/io.max
for n in 1 2; do
  sleep 1
  record direct-$n inquest snapshot --for 0 --max-pause 1m --low-pause "$pid"
  keep direct-$n
done
stop
