# shellcheck shell=dash source=tests/guest/scripts/common.sh
# The second boot: the package's units, its removal, and then the DaemonSet's containers.
. /common.sh
PODS=/payload/pods
PATTERN=/proc/sys/kernel/core_pattern

has_bundle() {
  for file in "$STORE"/*-"$1"-*.inquest; do [ -e "$file" ] || return 1; done
}

await systemctl --quiet is-failed shop
systemd-run --quiet --unit steady -p DynamicUser=yes subject name=steady fds=60 wait
await has_bundle steady
record units systemctl start inquest-prune inquest-ship
record shipped ls /srv/evidence
record journal journalctl --quiet --output cat --identifier inquest

record purge dpkg --purge inquest
record restored cat $PATTERN
record left sh -c 'ls /etc/sysctl.d /etc/systemd/system/*.wants; pidof inquest'
keep unit

# The image has what the Containerfile puts in it, and the node lacks a library of the package's.
dpkg --purge libjansson4 >/dev/null
mkdir -p /image /remote /opt/inquest $PODS/rclone
mount -t tmpfs tmpfs /image
mkdir /image/upper /image/work
mount -t overlay -o lowerdir=/,upperdir=/image/upper,workdir=/image/work overlay /image
cp /payload/image/* /image/usr/local/bin
printf '[evidence]\ntype = alias\nremote = /remote\n' >$PODS/rclone/rclone.conf

record no-keys crun run --bundle $PODS/node node
cat /keys/owner >>$PODS/config/platform.keys
crun run --bundle $PODS/node node >/out/node.log 2>&1 &
await grep -q watching /out/node.log
record node-pattern cat $PATTERN

cp /keys/alpha $PODS/config/payments.keys
printf '[rule payments]\ncontainer = payments/*\nfull = payments.keys\n' >>$PODS/config/inquest.conf
await grep -q reloaded /out/node.log
# containerd hands its runtime a folder of this name.
task=/run/containerd/io.containerd.runtime.v2.task/k8s.io/$(printf 'ab%.0s' $(seq 32))
install -D -t "$task" $PODS/shop/config.json
record crash crun run --bundle "$task" "${task##*/}"
await has_bundle subject

crun run --bundle $PODS/ship ship >/out/ship.log 2>&1 &
await grep -q evidence: /out/ship.log
crun kill ship TERM
crun kill node TERM
wait
record node-restored cat $PATTERN
record node-left ls /opt/inquest /etc/sysctl.d
cp -r /remote/inquest /out/pod
