# shellcheck shell=sh
# What the guest's scripts share.
STORE=/var/lib/inquest
CGROUPS=/sys/fs/cgroup
mkdir -p /etc/inquest
echo on >/proc/sys/kernel/printk_devkmsg

# Writes a config that names the owner's key, and ends with these lines.
configure() {
  printf '%s\n' '[readers]' 'full = /keys/owner' '[store]' 'max-use = 100%' "$@" >/etc/inquest/inquest.conf
}

# Usage: record NAME COMMAND...
# Saves the command's output and status, for "recorded NAME" in the test.
record() {
  name=$1
  shift
  "$@" >"/out/$name.out" 2>&1
  echo $? >"/out/$name.status"
}

# Repeats a command until it succeeds. After some minutes, ends the script.
await() {
  tries=0
  until "$@"; do
    tries=$((tries + 1))
    [ $tries -lt 6000 ] || { echo "it never came true: $*"; exit 1; }
    sleep 0.05
  done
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
  await test -s /tmp/ready
  await grep -q '^State:.S' "/proc/$pid/status"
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

# Usage: within CGROUP COMMAND...
# Joins the cgroup and execs the command, so call it in a subshell.
within() {
  echo 0 >"$CGROUPS/$1/cgroup.procs"
  shift
  exec "$@"
}
