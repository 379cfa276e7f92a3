#!/bin/busybox sh
# shellcheck shell=sh
# The guest's first process: runs /run.sh, or leaves that to the system on the second disk.
/bin/busybox --install -s /bin
export PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin HOME=/
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
for module in /mod/*.ko; do insmod "$module"; done
if [ -b /dev/vdb ]; then
  mkdir /system
  mount /dev/vdb /system
  rm -rf /system/out
  cp -a /out /script /run.sh /common.sh /keys /system
  exec switch_root /system /sbin/init
fi
mkdir /dev/shm
mount -t tmpfs shm /dev/shm
ln -s /proc/self/fd /dev/fd
chmod 1777 /tmp /out
mount -t cgroup2 cgroup /sys/fs/cgroup
echo '+cpu +memory +io +pids' >/sys/fs/cgroup/cgroup.subtree_control
ip link set lo up

/run.sh
poweroff -f
