#!/usr/bin/env bats
# Which processes a watch finds, and where captures find their history.
load ../helpers

# Runs a command that watches, with its messages in ./log, and sets `watcher`.
watching() {
  background "$@" >bundles 2>log
  watcher=$pid
  eventually grep -q . log
  grep -q watching log
}

# Usage: has_history PID [WORD]...
# The words run inquest as someone else.
has_history() {
  "${@:2}" inquest snapshot --for 0 --core none -r reader.pub -o - "$1" 2>/dev/null |
    inquest show --json -i reader.key - | holds '.history.monotonic_ns | length > 0' >/dev/null
}

samples_exceed() {
  inquest snapshot --for 0 --core none -o - "$1" 2>/dev/null | inquest show --json - |
    holds ".history.monotonic_ns | length > $2" >/dev/null
}

@test "a process that becomes the named program long after its start is found" {
  name=svc$RANDOM$RANDOM
  cp "$BIN/subject" "$name"
  mkfifo go
  start
  clock=$pid
  configure '[watch late]' "name = $name" 'when = threads > 0' 'for = 0' 'core = none' \
    '[watch clock]' "pid = $clock"
  background sh -c "read -r _ <go; exec ./$name wait"
  watching inquest watch --count 1
  eventually samples_exceed "$clock" 6
  echo >go
  eventually test -s bundles
}

@test "each pid of a watch is a target" {
  start
  first=$pid
  start
  configure '[watch both]' "pid = $first" "pid = $pid"
  watching inquest watch
  grep -q 'watching 2 targets' log
}

@test "a capture finds the history of a watch that has another INQUEST_HOME" {
  needs_root
  make_keys reader
  unshare --mount true || machine_lacks 'the test needs a mount namespace'
  start
  target=$pid
  watching unshare --mount sh -c 'mount -t tmpfs run /run && exec "$@"' sh inquest watch --pid "$target"
  eventually has_history "$target" nsenter --target "$watcher" --mount --wd env -u INQUEST_HOME \
    unshare --mount sh -c 'mount -t tmpfs etc /etc && mkdir /etc/inquest && exec "$@"' sh
}

@test "a user's history is kept and found though another user has taken the name of its folder" {
  needs_root
  make_keys reader
  chmod 644 reader.pub
  unshare --mount true || machine_lacks 'the test needs a mount namespace'
  with_user
  as_user+=(env "INQUEST_HOME=$PWD/user/home")
  background "${as_user[@]}" "$BIN/subject" ready=user/ready wait
  target=$pid
  eventually test -e user/ready
  watching unshare --mount sh -c "mount -t tmpfs shm /dev/shm &&
    install -d -o 4242 -m 777 /dev/shm/inquest-history-$NOBODY /dev/shm/inquest-history-$NOBODY.0 &&
    exec \"\$@\"" sh "${as_user[@]}" inquest watch --pid "$target"
  eventually has_history "$target" nsenter --target "$watcher" --mount --wd "${as_user[@]}"
  [ -z "$(find "/proc/$watcher/root/dev/shm" -mindepth 2 -path "*-$NOBODY/*")" ]
}
