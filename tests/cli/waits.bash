# What the tests of waits and of incidents share.
# shellcheck disable=SC2034,SC2154 # variables are shared with helpers.bash and with the tests

# All its threads are in a call that waits for good: read, write, pause, recvfrom, flock or futex.
is_asleep() {
  ! cut -d ' ' -f 1 "/proc/$1/task/"*/syscall | grep -qvxE '0|1|34|45|73|202' &&
    ! grep -q '^State:.[RD]' "/proc/$1/task/"*/status
}

# Usage: stage WAY stuck|free
# Sets `pid`, and `other` to the other party.
stage() {
  local each
  needs python3
  rm -f ready ./*.lock
  background python3 "$TESTS/subjects/runtimes/waits.py" "$@"
  eventually test -e ready
  other=$(cat ready)
  for each in "$pid" $(pgrep -r S,R,D -P "$pid"); do eventually is_asleep "$each" || return; done
}
