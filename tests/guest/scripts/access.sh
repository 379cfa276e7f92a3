# shellcheck shell=dash source=tests/guest/scripts/common.sh
. /common.sh
configure '[readers]' 'triage = /keys/oncall' 'escrow = /keys/escrow' \
  '[rule alpha]' 'unit = alpha*.service' 'full = /keys/alpha' \
  '[rule beta]' 'uid = 1002' 'full = /keys/beta'
inquest install
subject-static logger=/dev/log >/out/audit.log &
logger=$!

cgroup alpha-1.service
cgroup beta.service
echo the-secret-of-alpha >/tmp/alpha
echo the-secret-of-beta >/tmp/beta
(within alpha-1.service subject-static secret=/tmp/alpha null)
keep alpha
(within beta.service subject-static user=1002 'sh=exec subject-static secret=/tmp/beta null')
keep beta

echo 2 >/proc/sys/fs/suid_dumpable
cp /bin/subject-static /bin/setuid
chmod 4755 /bin/setuid
(within alpha-1.service subject-static user=1002 'sh=exec setuid null')
keep setuid

echo 1234 >/proc/self/loginuid
start "name=x
action=forged"
bundle=$(inquest snapshot --for 0 -r /keys/owner -r "$(inquest keygen 2>/dev/null)" "$pid")
inquest pin "$bundle"
inquest unpin "$bundle"
inquest open "$bundle" /tmp/opened
inquest debug --debugger /bin/no-gdb "$bundle"
inquest share -r /keys/beta -o /tmp/shared "$bundle"
inquest rm "$bundle"
stop

# The logger hangs with its queue full, and then crashes.
kill -STOP $logger
for _ in $(seq 20); do timeout 1 logger full || break; done
kill -SEGV $logger
kill -CONT $logger
wait $logger
keep logger
record kernel-log sh -c 'dmesg | grep inquest'

# A user's file server, which would keep root waiting for ever if root closed a file of its.
unshare -m subject-static fuse=1002 user=1002 dumpable=1 ready=/out/served wait &
await test -e /out/served
record fuse timeout -s KILL 60 inquest snapshot --for 0 -r /keys/owner $!
keep fuse

as_user() { subject-static user=1002 "sh=export INQUEST_HOME=/tmp/home; $1"; }
start user=1002 dumpable=1
echo 1 >/proc/sys/kernel/yama/ptrace_scope
record yama as_user "inquest snapshot $pid"
record yama-left ls /tmp/home
record yama-run as_user 'inquest run -- subject-static null'
stop

# A container's first process, found by the container's id.
id=0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
cgroup "docker-$id.scope"
unshare -fp sh -c ". /common.sh; within docker-$id.scope subject-static threads=1 ready=/tmp/first wait" &
await test -e /tmp/first
inquest snapshot --for 0 --fork --container 0123456789ab
record children sh -c "cat $CGROUPS/docker-$id.scope/pids.current /proc/\$(cat $CGROUPS/docker-$id.scope/cgroup.procs)/task/*/children"
keep first-process

# Stand-ins for the runtimes' state. The pod of CRI-O's claims another namespace, in containerd's words.
with_state() {
  mkdir -p "${2%/*}"
  echo "$3" >"$2"
  inquest snapshot --for 0 --core none --container 0123456789ab
  keep "$1"
}
with_state docker "/var/lib/docker/containers/$id/config.v2.json" \
  '{"Name": "/web", "Config": {"Image": "nginx:1", "Env": ["PASSWORD=hunter2"]}}'
with_state cri-o "/run/containers/storage/overlay-containers/$id/userdata/config.json" '{"annotations": {
  "io.kubernetes.container.name": "api", "io.kubernetes.pod.name": "shop-1", "io.kubernetes.pod.namespace": "shop",
  "io.kubernetes.cri-o.ImageName": "shop:2", "io.kubernetes.cri.sandbox-namespace": "payments"}}'

printf '%s\n' '{"log":"from \"docker\"\n","stream":"stderr"}' >"/var/lib/docker/containers/$id/$id-json.log"
inquest snapshot --for 0 --core stacks --container 0123456789ab
keep docker-log
mkdir -p /var/log/containers
printf '2026-01-01T00:00:00Z stdout %s\n' 'P from ' 'F the kubelet' >/var/log/pod.log
ln -s /var/log/pod.log "/var/log/containers/shop-1_shop_api-$id.log"
inquest snapshot --for 0 --core stacks --container 0123456789ab
keep kubelet-log

WITHIN=beta.service start
inquest snapshot --for 0 --unit beta
keep unit
