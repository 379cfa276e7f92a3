# shellcheck shell=dash source=tests/guest/scripts/common.sh
. /common.sh
PATTERN=/proc/sys/kernel/core_pattern
LIMIT=/proc/sys/kernel/core_pipe_limit
settings() { cat $PATTERN $LIMIT; }

echo '|/other/handler %p' >$PATTERN
echo 4 >$LIMIT
record doctor-before inquest doctor
record install inquest install
record doctor-own-key inquest doctor
record install-again inquest install -r /keys/owner
record installed settings
record doctor-test inquest doctor --test
keep self-test
mkdir -p /usr/lib/sysctl.d
echo 'kernel.core_pattern = |/other/handler %p' >/usr/lib/sysctl.d/50-coredump.conf
echo core >$PATTERN
for file in /usr/lib/sysctl.d/* /etc/sysctl.d/*; do sysctl -qp "$file"; done
record rebooted settings
record uninstall inquest uninstall
record uninstall-again inquest uninstall
record uninstalled settings
record sysctl-files ls /etc/sysctl.d

mount --bind /etc /etc
mount -o remount,bind,ro /etc
record read-only env INQUEST_HOME=/run/home inquest install
record read-only-refused settings
record until-reboot env INQUEST_HOME=/run/home inquest install --until-reboot
record until-reboot-doctor inquest doctor --test
record until-reboot-undone sh -c "inquest uninstall && ls /run/sysctl.d"
umount /etc

mount -t tmpfs stand-in /sys/fs
mkdir /sys/fs/selinux
echo 1 >/sys/fs/selinux/enforce
record enforcing sh -c 'inquest install && inquest doctor'
echo 0 >/sys/fs/selinux/enforce
record permissive inquest doctor
umount /sys/fs
configure
inquest install

# A container, with other files than the host's at the same paths, which it then deletes.
cgroup system.slice cgroup.subtree_control='+cpu +memory +pids' memory.max=200M
cgroup system.slice/shop.service cpu.max='90000 100000'
mkdir -p /image/app /image/proc /image/tmp /app /layers/upper /layers/work /container
cp -a /lib /lib64 /image/
cp /bin/subject /bin/plugin.so /image/app/
cp /bin/subject-static /app/subject
cp /bin/plugin-2.so /app/plugin.so
echo the-heap-secret-5c1f >/image/tmp/secret
mount -t overlay -o lowerdir=/image,upperdir=/layers/upper,workdir=/layers/work overlay /container
(TOKEN=the-environment-secret-9e2a within system.slice/shop.service unshare -fmpu sh -c '
  hostname pod; exec chroot /container /app/subject secret=/tmp/secret threads=2 thread \
    plugin=/app/plugin.so ready=/tmp/ready await=/tmp/go null') &
await test -e /container/tmp/ready
rm /container/app/subject /container/app/plugin.so
touch /container/tmp/go
wait
await is_idle
record secrets grep -rl -e the-heap-secret -e the-environment-secret /var /etc /tmp /dev/shm
keep container

# This handler passes the kernel's core to inquest, and keeps all of it for comparison.
cat >/bin/both <<'HANDLER'
#!/bin/sh
trap '' PIPE
/bin/tee /tmp/kernel.core 2>/dev/null | /bin/inquest crash "$@"
HANDLER
chmod +x /bin/both
compared() {
  name=$1
  shift
  "$@"
  await sh -c '! pidof both tee >/dev/null'
  keep "$name"
  gzip -1 </tmp/kernel.core >"/out/$name.core.gz"
}
ours=$(cat $PATTERN)
echo "|/bin/both ${ours#* crash }" >$PATTERN
compared variety subject heap=2 variety=/tmp threads=2 thread null
compared everything subject-static filter=0x1ff variety=/tmp leader-exits abort
compared i386 subject-32 heap=1 threads=1 null
echo 80000 >/proc/sys/vm/max_map_count
compared segments subject-static mappings=66000 null
echo "$ours" >$PATTERN

echo 1 >/proc/sys/vm/overcommit_memory
cgroup tight memory.max=24M
(within tight subject-static reserve=1048576 reserve-shared=200 null)
record tight-events cat $CGROUPS/tight/memory.events
keep reserved
subject-static islands null
keep islands

# shellcheck disable=SC3045
(ulimit -Sc 0; subject-static null)
keep soft-limit
subject-static core-limit=0 null
keep hard-limit
echo the-hidden-page-77d0 >/tmp/text
subject-static undumped=/tmp/text null
keep undumped

echo 0 >$LIMIT
subject-static filter=0 null
keep tiny
echo 256 >$LIMIT

configure '[capture]' 'max-core = 4M'
subject-static zeros=16 threads=2 null
keep max-core
configure '[capture]' 'max-hold = 1500ms' 'staging = 0'
subject-static zeros=1 noise=60 threads=2 null
keep max-hold

# This handler waits until the dump has filled the pipe, kills or freezes the process, and then starts
# inquest.
configure
cat >/bin/meddle <<'HANDLER'
#!/bin/sh
until /bin/grep -q pipe_write "/proc/${1#P=}/stack"; do /bin/sleep 0.05; done
/bin/sh /tmp/meddling "${1#P=}"
/bin/sleep 0.3
exec /bin/inquest crash "$@"
HANDLER
chmod +x /bin/meddle
echo "|/bin/meddle ${ours#* crash }" >$PATTERN
meddled() {
  echo "$2" >/tmp/meddling
  (within frozen subject-static zeros=4 null)
  await sh -c '! pidof meddle >/dev/null'
  keep "$1"
}
cgroup frozen
# shellcheck disable=SC2016
meddled killed 'kill -9 $1'
meddled frozen "echo 1 >$CGROUPS/frozen/cgroup.freeze; sleep 0.2; echo 0 >$CGROUPS/frozen/cgroup.freeze"
echo "$ours" >$PATTERN

subject-static null
await is_idle
configure 'max-sue = 1G'
subject-static abort
keep broken-config
record kernel-log sh -c 'dmesg | grep inquest'
