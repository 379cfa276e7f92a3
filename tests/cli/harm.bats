#!/usr/bin/env bats
load ../helpers

harm() {
  run -0 python3 -B "$TESTS/cli/harm.py" "$@"
  echo "# $*: $output" >&3
}

# How many to try: all for "make test-exhaustive", or else a sample.
many() {
  if [ -n "${EXHAUSTIVE:-}" ]; then echo "$1"; else echo 10; fi
}

@test "SIGKILL at random moments of a snapshot leaves the target running and correct" {
  harm kill "$(many 500)"
}

@test "SIGKILL at random moments of a --fork snapshot leaves the target running and correct" {
  harm kill "$(many 500)" --fork
}

@test "a failed write, fsync or thread gives a bundle that verifies, or a clear error" {
  for kind in write fsync thread; do
    harm fail "$kind" "$(many 1000000)"
    [ -z "${EXHAUSTIVE:-}" ] || harm fail "$kind" 1000000 --fork --staging=0
  done
}

@test "a failed allocation gives a bundle that verifies, or a clear error" {
  harm fail alloc "$(many 1000000)"
  harm fail alloc "$(many 1000000)" --fork --staging=0
  harm fail json "$(many 1000000)"
}

is_held() {
  grep -q '^State:.t' "/proc/$1/status"
}

@test "SIGTERM gives a readable bundle that says it was cut short" {
  start noise=512
  target=$pid
  background inquest snapshot --for 0 --staging 0 --max-pause 1m -o cut "$target"
  eventually is_held "$target"
  kill -TERM "$pid"
  wait "$pid"
  bundle=./cut
  has_gap core 'cut short'
  shows '.capture | .core == "stacks" and .degraded == "interrupted"'
  in_gdb bt
  says wait_for_ever
}

@test "if we are suspended during the pause, the target resumes by its deadline" {
  start noise=512
  target=$pid
  background inquest snapshot --for 0 --staging 0 --max-pause 2s -o late "$target"
  eventually is_held "$target"
  kill -STOP "$pid"
  capture=$pid
  pid=$target
  eventually is_sleeping
  kill -CONT "$capture"
  wait "$capture"
  bundle=late
  shows '.capture | .core != "complete" and .degraded == "max-pause" and .held_ms <= 2000'
}
