# shellcheck shell=dash source=tests/guest/scripts/common.sh
# For scripts in which the OOM killer must find no work.

# Usage: outcome NAME
# Records the OOM kills since the last call, ends the subject, and keeps the scene.
outcome() {
  await is_idle
  record "$1" sh -c "dmesg -c | grep -c 'Killed process'"
  stop 2>/dev/null
  keep "$1"
}
