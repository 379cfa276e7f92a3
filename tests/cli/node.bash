# What the tests of stacks in JavaScript share.
# shellcheck disable=SC2154 # helpers.bash sets `bundle` and `pid`

# So many threads of `bundle` are in Atomics.wait.
has_blocked() {
  snap "${@:2}" "$pid" && shows "[.threads[] | select(.syscall == \"futex\" and
    any(.frames[]; .function == \"recordAndBlock\") and
    any(.frames[]; .function // \"\" | test(\"FutexEmulation|AtomicsWait\")))] | length == $1" >/dev/null
}

# Usage: park ROUNDS [OPTION]...
# Starts parked.js with these options of node's, under `wrapper`. Sets `bundle`.
park() {
  needs node
  rm -f main.stack worker.stack
  background "${wrapper[@]}" node "${@:2}" "$SUBJECTS/parked.js" "$1"
  eventually test -e main.stack -a -e worker.stack
  [ ${#wrapper[@]} = 0 ] || pid=$(pgrep -P "$pid")
  eventually has_blocked 2 --core none
}

# Usage: like_error_stack TEST [OPTION]...
like_error_stack() {
  inquest stack --json "$bundle" "${@:2}" | python3 -B "$TESTS/cli/like_node.py" ./*.stack >counts
  holds '.same == .given' "$1" <counts
}
