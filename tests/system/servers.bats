#!/usr/bin/env bats
# Real servers crash in a guest, and are started again at once.
load ../helpers
load ../guest/guest
load ../guest/oom

# The servers are only unpacked, so that none of them starts on this machine.
make_payload() {
  local postgres=usr/lib/postgresql/15
  apt-get -qq download nginx postgresql-15 2>/dev/null
  for deb in *.deb; do dpkg -x "$deb" unpacked; done
  install -d -o "$NOBODY" data
  setpriv --reuid "$NOBODY" --regid "$NOBODY" --clear-groups \
    "unpacked/$postgres/bin/initdb" --no-sync --locale=C -D data >/dev/null
  printf '%s\n' "listen_addresses = '127.0.0.1'" "unix_socket_directories = ''" 'shared_buffers = 8MB' \
    'fsync = off' >data/postgresql.conf
  mkdir -p "payload/$postgres"/{bin,lib} payload/usr/share/postgresql/15
  mv data unpacked/usr/sbin/nginx payload
  mv "unpacked/$postgres/bin/postgres" "payload/$postgres/bin"
  mv unpacked/usr/share/postgresql/15/timezonesets payload/usr/share/postgresql/15
  cat >payload/nginx.conf <<'CONF'
daemon off; pid /tmp/nginx.pid; events {}
http {
  access_log off; client_body_temp_path a; proxy_temp_path b; fastcgi_temp_path c;
  uwsgi_temp_path d; scgi_temp_path e;
  limit_conn_zone $binary_remote_addr zone=clients:1m;
  server { listen 127.0.0.1:8080; return 200 "served\n"; }
}
CONF
  javac -d payload "$TESTS/system/Server.java"
  jlink --add-modules java.base --strip-debug --output payload/jre
}

setup_file() {
  export NO_GUEST=
  [ "$(id -u)" = 0 ] || { NO_GUEST='making a database for another user needs root' && return; }
  chmod a+x "$BATS_RUN_TMPDIR" "${BATS_FILE_TMPDIR%/*}" "$BATS_FILE_TMPDIR"
  cd "$BATS_FILE_TMPDIR" || return
  make_payload
  KERNEL=6.12 boot servers --clock host --mem 2048 --add payload --add "$(command -v redis-server)" \
    --add "$(command -v redis-cli)" --add "$TESTS/guest/scripts/oom.sh:/oom.sh"
}

@test "redis, nginx and a JVM are released early, serve again, and leave whole cores" {
  for server in redis nginx java; do
    recorded "$server-roomy-serves" 0
    harmless "$server-roomy"
    shows '.capture | .released_early and .core == "complete"'
  done
}

@test "PostgreSQL, which checks its System V segment, is held and starts again" {
  recorded postgres-roomy-serves 0
  harmless postgres-roomy
  shows '.capture | .core == "complete" and (.release_withheld | test("System V"))'
}

@test "in a pod with no room for two, each is held and serves again" {
  for server in redis nginx postgres java; do
    recorded "$server-tight-serves" 0
    harmless "$server-tight"
    shows '.capture | .core == "complete" and (.release_withheld | test("has room for"))'
  done
}

@test "each serves again when the handler is killed midway" {
  for server in redis nginx postgres java; do
    recorded "$server-killed-serves" 0
    recorded "$server-killed" 1
    [ "$output" = 0 ]
  done
}
