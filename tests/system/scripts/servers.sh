# shellcheck shell=dash source=tests/guest/scripts/common.sh
. /common.sh
. /oom.sh
echo 'nobody:x:65534:65534::/:/bin/sh' >/etc/passwd
echo 'nogroup:x:65534:' >/etc/group
chown -R nobody /payload/data
chmod 700 /payload/data
configure '[capture]' 'staging = 0'
inquest install
cgroup pod cgroup.subtree_control=+memory
cgroup pod/server
cd /tmp || exit

run_redis() { exec redis-server --bind 127.0.0.1 --save '' --crash-log-enabled no; }
redis_serves() { [ "$(redis-cli ping 2>/dev/null)" = PONG ]; }
run_nginx() { exec /payload/nginx -e stderr -p /tmp -c /payload/nginx.conf; }
nginx_serves() { wget -qO- http://127.0.0.1:8080 2>/dev/null | grep -q served; }
run_postgres() { exec su nobody -c 'exec /payload/usr/lib/postgresql/15/bin/postgres -D /payload/data'; }
postgres_serves() { grep -q 'ready to accept connections' log; }
run_java() { exec /payload/jre/bin/java -Xint -Xmx32m -cp /payload Server; }
java_serves() { nc 127.0.0.1 8081 </dev/null 2>/dev/null | grep -q served; }

serves_or_has_ended() { "$1_serves" || ! kill -0 "$pid" 2>/dev/null; }
has_no_processes() { ! grep -q . $CGROUPS/pod/server/cgroup.procs; }

launch() {
  : >log
  (echo 0 >$CGROUPS/pod/server/cgroup.procs && "run_$1") >log 2>&1 &
  pid=$!
  await serves_or_has_ended "$1"
}

end_all() {
  echo 1 >$CGROUPS/pod/server/cgroup.kill
  await has_no_processes
}

# Usage: restart SERVER SCENE
# As a supervisor does, it ends what is left of the server, and starts it once. In the scene "tight",
# the pod has no room for two of it. In "killed", the handler is killed meanwhile.
restart() {
  launch "$1"
  [ "$2" != tight ] ||
    echo $(($(cat $CGROUPS/pod/memory.current) * 3 / 2 + (8 << 20))) >$CGROUPS/pod/memory.max
  kill -ABRT "$pid"
  wait "$pid"
  end_all
  [ "$2" != killed ] || killall -9 inquest
  launch "$1"
  record "$1-$2-serves" "$1_serves"
  cat log >>"/out/$1-$2-serves.out"
  end_all
  echo max >$CGROUPS/pod/memory.max
  outcome "$1-$2"
}

for server in redis nginx postgres java; do
  for scene in roomy tight killed; do restart $server $scene; done
done
