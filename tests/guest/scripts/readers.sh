# shellcheck shell=dash source=tests/guest/scripts/common.sh
. /common.sh
ID=0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
POD_UID=11111111-2222-3333-4444-555555555555
POD=kubepods/pod$POD_UID/$ID
TASKS=io.containerd.runtime.v2.task/k8s.io/$ID
STATE=/run/containerd/$TASKS/config.json
NAMES='"io.kubernetes.cri.sandbox-name": "api-1", "io.kubernetes.cri.sandbox-namespace": "pay"'
LABELS='{"Config": {"Labels": {"io.kubernetes.pod.name": "api-1", "io.kubernetes.pod.namespace": "pay"}, "Image": "api:1"}, "Name": "/api"}'

move_to() {
  cgroup "$1"
  echo "$pid" >"$CGROUPS/$1/cgroup.procs"
}

# Usage: ask NAME [FILE]
# Records who would read the process, while FILE has what is on standard input.
ask() {
  [ -z "$2" ] || { mkdir -p "${2%/*}" && cat >"$2"; }
  record "$1" inquest doctor --json "$pid"
  [ -z "$2" ] || rm "$2"
}

# Prints containerd's state, with standard input as the value of a key that precedes the names.
state_with() {
  printf '{"process": '
  cat
  echo ", \"annotations\": {$NAMES}}"
}

repeated() {
  head -c "$2" /dev/zero | tr '\0' "$1"
}

take() {
  inquest snapshot --for 0 --core stacks "$pid"
  keep "$1"
}

RULE='[rule pay]
container = pay/*
full = /keys/alpha'
configure "$RULE"
start name=api
move_to "$POD"

echo '{"hard": 18446744073709551615, "soft": 1e999}' | state_with | ask odd-number "$STATE"
printf '{"a": 1, "a": "\\u0000 \\ud800 \377 \\"}", "\\u0000": 2}' | state_with | ask odd-text "$STATE"
{ repeated '[' 5000 && repeated ']' 5000; } | state_with | ask odd-depth "$STATE"
{ printf '"' && repeated x 9000000 && printf '"'; } | state_with | ask odd-size "$STATE"
echo '{"annotations": {"io.kubernetes.cri.sandbox-namespace": "x"}}' | state_with | ask odd-decoy "$STATE"

echo 0 | state_with | ask place-k0s "/run/k0s/containerd/$TASKS/config.json"
echo 0 | state_with | ask place-microk8s "/var/snap/microk8s/common/run/containerd/$TASKS/config.json"
echo "$LABELS" | ask place-snap "/var/snap/docker/common/var-lib-docker/containers/$ID/config.v2.json"
mkdir -p /etc/docker
echo '{"data-root": "/data/docker"}' >/etc/docker/daemon.json
echo "$LABELS" | ask place-data-root "/data/docker/containers/$ID/config.v2.json"

mkdir -p "/moved/$TASKS/rootfs" /layer1 /layer2
echo 0 | state_with >"/moved/$TASKS/config.json"
mount -t tmpfs other "/moved/$TASKS/rootfs"
ask mounted-other
mount -t overlay -o lowerdir=/layer1:/layer2 overlay "/moved/$TASKS/rootfs"
ask place-mounted
rm "/moved/$TASKS/config.json"

ask unsure-missing
ask unsure-empty "$STATE" </dev/null
repeated '\0' 100 | ask unsure-zeros "$STATE"
echo "{\"annotations\": {$NAMES" | ask unsure-cut "$STATE"
echo '{"annotations": {}}' | ask unsure-nameless "$STATE"
echo "{\"annotations\": {\"io.kubernetes.cri.sandbox-namespace\": \"x\", $NAMES}}" | ask unsure-twice "$STATE"

take open
configure '[readers]' 'fail-closed = yes' "$RULE"
take closed-to-all
configure '[readers]' 'triage = /keys/oncall' 'escrow = /keys/escrow' "$RULE" 'fail-closed = yes'
take closed

configure '[rule pay]' "container = $ID" "container = $POD_UID" 'full = /keys/alpha' \
  '[rule unit]' 'unit = pay' 'full = /keys/alpha'
cgroup lent
chown 1002 "$CGROUPS/lent"
n=0
for parent in user.slice/user@1002.service system.slice/lent.service lxc.payload.guest lent \
  "docker/$(repeated f 64)"; do
  for name in "docker-$ID.scope" "$POD" system.slice/pay.service; do
    move_to "$parent/$name"
    ask "imitation-$((n += 1))"
  done
done
move_to "lent/docker-$ID.scope"
take imitation
move_to "system.slice/containerd.service/kubepods-pod$(echo $POD_UID | tr - _).slice:cri-containerd:$ID"
ask beneath-runtime
configure '[rule pay]' "container = $ID" 'uid = 0' 'full = /keys/alpha'
move_to "user.slice/user@0.service/libpod-$ID.scope"
ask rootless
