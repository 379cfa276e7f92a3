#!/bin/busybox sh
# shellcheck shell=sh
# The guest's first process: runs /script, and hands /out back as a tar on the disk.
/bin/busybox --install -s /bin
export PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin HOME=/
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
mkdir /dev/shm
mount -t tmpfs shm /dev/shm
ln -s /proc/self/fd /dev/fd
chmod 1777 /tmp /out
mount -t cgroup2 cgroup /sys/fs/cgroup
echo '+cpu +memory +io +pids' >/sys/fs/cgroup/cgroup.subtree_control
for module in /mod/*.ko; do insmod "$module"; done
ip link set lo up

exec 3<>/dev/ttyS1
stty raw -echo <&3
sh /script </dev/null >&3 2>&3 3>&-
echo $? >/out/.status
stty raw <&3 # waits for the output to drain
tar -cf /dev/vda -C /out . && sync
poweroff -f
