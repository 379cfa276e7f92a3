# shellcheck shell=dash source=tests/guest/scripts/common.sh
. /common.sh
DISK=/var/lib

# Usage: new_disk MKE2FS-OPTION...
# Puts the store on a fresh ext4 of 80 MiB, and installs the handler.
new_disk() {
  umount $DISK 2>/dev/null
  /sbin/mke2fs -q -F -t ext4 "$@" /dev/vda 80M
  mkdir -p $DISK
  mount /dev/vda $DISK
  inquest install 2>/dev/null
}

# Usage: crash NAME [MIB]
# Each crash has a program of its own, so that none counts as a repeat.
crash() {
  cp /bin/subject-static "/bin/$1"
  "$1" "noise=${2:-1}" null
  await is_idle
} 2>/dev/null

# Usage: listing NAME
listing() {
  record "$1" inquest list --json
}

fill_disk() {
  for size in 1M 4k; do dd if=/dev/zero "of=$DISK/log-$size" bs=$size 2>/dev/null; sync; done
}

configure 'max-use = 40M'
new_disk -m 10
for name in old1 old2 old3 old4; do crash $name 2; done
fill_disk
crash small
crash large 3
inquest prune
listing full
record full-doctor inquest doctor
rm $DISK/log-*
inquest prune
listing freed
record reserve ls $STORE/state/reserve
keep freed

new_disk -N 64
n=0
while touch $DISK/junk$n 2>/dev/null; do n=$((n + 1)); done
crash no-inodes
rm $DISK/junk*
mount -o remount,ro $DISK
crash read-only
listing broken
mount -o remount,rw $DISK
crash mended
keep mended

configure '[capture]' 'max-hold = 5s'
start name=hung noise=1
/sbin/fsfreeze -f $DISK
kill -SEGV "$pid"
sleep 25 # the guest skips idle time, so this is cheaper than polling
await sh -c "dmesg | grep -q 'pid $pid (hung) crashed'"
await sh -c 'test -e /run/inquest-spool/*/unanswered'
for _ in 1 2 3; do subject-static name=meanwhile null; done 2>/dev/null
await sh -c "[ \$(dmesg | grep -c '(meanwhile) crashed') = 3 ]"
await sh -c "[ \$(pidof inquest | wc -w) -le 2 ]"
/sbin/fsfreeze -u $DISK
keep hung

configure 'keep = 90d' 'keep-memory = 14d'
crash before
now=$(date +%s)
date -s @$((now + 100 * 86400)) >/dev/null
crash ahead1
crash ahead2
inquest prune
date -s @100000 >/dev/null
crash early
date -s @$((now + 60)) >/dev/null
crash after
inquest prune
listing clock
configure 'keep = 5m'
sleep 400
inquest prune
listing clock-expired

umount $DISK
dd if=/dev/zero of=/dev/vda bs=1M count=2 2>/dev/null
