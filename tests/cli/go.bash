# What the tests of stacks in Go share.
# shellcheck disable=SC2154 # helpers.bash sets `bundle` and `pid`

# Usage: build SOURCE [FLAG]...
build() {
  needs go
  cp "$1" .
  GOCACHE=$BATS_FILE_TMPDIR/go go build "${@:2}" -o shop "${1##*/}"
}

has_parked() {
  snap "$pid" && shows '[.tasks[] | select(.state | test("^runn|^preempted") | not)
    | select(any(.frames[]; .function | startswith("main.")))] | length == 40' \
    'any(.threads[]; .syscall == "read")' >/dev/null
}

# Usage: park [WORD]...
# Starts parked.go, under the command that the words make, if any. Sets `bundle`.
park() {
  rm -f ready
  GOTRACEBACK=all background "$@" ./shop 2>dump
  eventually test -s ready
  [ $# = 0 ] || pid=$(pgrep -P "$pid")
  eventually has_parked
}

# Ends the process. At least so many goroutines in `bundle` are as it prints them, and none differs.
like_dump() {
  kill -QUIT "$pid" 2>/dev/null || true
  eventually grep -q '^rflags' dump
  inquest stack --json "$bundle" | python3 -B "$TESTS/cli/like_go.py" dump >counts
  holds ".same >= $1 and .different == 0" <counts
}
