# shellcheck shell=sh
# What the guest's scripts share.
STORE=/var/lib/inquest
CGROUPS=/sys/fs/cgroup
mkdir -p /etc/inquest
echo on >/proc/sys/kernel/printk_devkmsg

# The lines are added to a config that names the owner's key.
configure() {
  printf '%s\n' '[readers]' 'full = /keys/owner' '[store]' 'max-use = 100%' "$@" >/etc/inquest/inquest.conf
}

record() {
  name=$1
  shift
  "$@" >"/out/$name.out" 2>&1
  echo $? >"/out/$name.status"
}

await() {
  until "$@"; do sleep 0.05; done
}

is_idle() {
  ! pidof inquest >/dev/null
}

# Waits for the handlers, and moves what they stored to /out/NAME.
keep() {
  await is_idle
  mkdir -m 700 "/out/$1"
  mv "$STORE"/* "/out/$1"
  echo "$1: $(cut -d' ' -f1 /proc/uptime)"
}

# Starts the static subject with these steps, waits until it has taken them, and sets `pid`.
start() {
  rm -f /tmp/ready
  ${WITHIN:+within "$WITHIN"} subject-static "$@" ready=/tmp/ready wait &
  pid=$!
  await test -e /tmp/ready
}

stop() {
  kill -9 "$pid"
  wait "$pid" 2>/dev/null || true
}

# Makes a cgroup. Each further argument is FILE=VALUE.
cgroup() {
  group=$CGROUPS/$1
  mkdir -p "$group"
  shift
  for setting; do echo "${setting#*=}" >"$group/${setting%%=*}"; done
}

# Becomes the command, in that cgroup. Call it in a subshell.
within() {
  echo 0 >"$CGROUPS/$1/cgroup.procs"
  shift
  exec "$@"
}
