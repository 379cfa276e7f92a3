# shellcheck shell=dash source=tests/guest/scripts/common.sh
. /common.sh
PODS=/payload/pods
PATTERN=/proc/sys/kernel/core_pattern
IMAGE=example.com/shop:1.4
cp /payload/subject-static /payload/kubelet /usr/local/bin
rmdir /etc/inquest
dpkg -i /payload/inquest.deb >/dev/null
echo core >$PATTERN
record install inquest install --socket -r /keys/owner

# The listener is no handler.
is_idle() {
  ! pidof -o "$(systemctl show -P MainPID inquest-listen)" inquest >/dev/null
}

for n in $(seq 24); do subject-static "name=storm$n" null & done
wait
keep storm
systemctl kill --signal STOP inquest-listen
subject-static name=killed null &
await grep -qs '^CoreDumping:.1' "/proc/$!/status"
systemctl kill --signal KILL inquest-listen
wait
systemctl stop inquest-listen.service 2>/dev/null
subject-static name=upgraded null
dpkg -i /payload/inquest.deb >/dev/null
keep restarts

# Usage: try_runtime NAME COMMAND...
try_runtime() {
  runtime=$1
  shift
  "$@" load -q -i /payload/shop.tar
  mkdir -m 777 "/tmp/$runtime"
  id=$("$@" run -d --rm --network none --name shop -v "/tmp/$runtime:/marks" $IMAGE \
    say=last-words ready=/marks/ready await=/marks/go null)
  await test -e "/tmp/$runtime/ready"
  inquest snapshot --for 0 --max-pause 1m --container "$id"
  keep "$runtime-snapshot"
  touch "/tmp/$runtime/go"
  await sh -c "ls $STORE/*.inquest >/dev/null 2>&1"
  keep "$runtime-crash"
}

printf '[containers]\nlog_driver = "k8s-file"\n' >/etc/containers/containers.conf
systemctl start docker
try_runtime docker docker
systemctl stop docker.socket docker
try_runtime podman podman
useradd --create-home --uid 1000 tester
loginctl enable-linger tester
systemctl start user@1000
try_runtime rootless setpriv --reuid 1000 --regid 1000 --clear-groups --reset-env \
  env -C / XDG_RUNTIME_DIR=/run/user/1000 podman

ctr images import /payload/shop.tar >/dev/null
ctr run --rm $IMAGE shop /shop null
keep containerd-crash
dpkg --purge inquest >/dev/null

# The node has neither our package nor all its libraries. It can run nothing from /var/lib/inquest-node.
dpkg --purge --force-depends libsodium23 >/dev/null 2>&1
cat >/etc/containerd/config.toml <<CONFIG
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$IMAGE"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = {SystemdCgroup = true}
CONFIG
systemctl restart containerd
for image in shop inquest; do ctr -n k8s.io images import /payload/$image.tar >/dev/null; done
mkdir -p /pods /remote /opt /var/lib/inquest-node
touch /etc/hosts
for place in /etc:ro /opt:ro /var/lib/inquest-node:noexec; do
  mount --bind -o "${place#*:}" "${place%:*}" "${place%:*}"
done
cat >/run/kubelet.yaml <<CONFIG
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
staticPodPath: /pods
cgroupDriver: systemd
resolvConf: ""
enableServer: false
makeIPTablesUtilChains: false
authentication: {webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
CONFIG
cp $PODS/inquest.yaml /pods
systemd-run --quiet --unit kubelet kubelet --config /run/kubelet.yaml --hostname-override node1

node_says() {
  cat /var/log/pods/inquest_*/node/*.log 2>/dev/null | cut -d' ' -f4- >/tmp/said
  grep -q "$1" /tmp/said || { sleep 1 && false; }
}

is_shipped() {
  [ "$(find /remote -name '*-shop-*.inquest' | wc -l)" = 2 ] || { sleep 1 && false; }
}

await node_says 'holds no key'
cp /tmp/said /tmp/refusal
cat /keys/owner >>$PODS/config/platform.keys
await node_says watching
record node-log cat /tmp/refusal /tmp/said
record node-pattern cat $PATTERN
record ready test -e "/proc/$(pgrep -o inquest-node)/root/run/ready"

cp /keys/alpha $PODS/config/payments.keys
printf '[rule payments]\ncontainer = payments/*\nfull = payments.keys\n' >>$PODS/config/inquest.conf
await node_says reloaded
cp $PODS/shop.yaml /pods
await sh -c 'grep -qs last-words /var/log/pods/payments_*/api/0.log'
shop=$(pgrep -f '^/shop say')
INQUEST_HOME=/var/lib/inquest-node /run/inquest-node/inquest snapshot --store $STORE --for 0 --max-pause 1m "$shop"
touch "/proc/$shop/root/go"
await is_shipped
cp -r /remote/inquest /out/pod

rm /pods/*
await sh -c '! pgrep inquest-node >/dev/null'
record node-restored cat $PATTERN
record node-left ls /var/lib/inquest-node /run/inquest-node /run/sysctl.d
