#!/usr/bin/env bats
load ../helpers

harm() {
  run -0 python3 -B "$TESTS/cli/harm.py" "$@"
  echo "# $*: $output" >&3
}

# Prints how many cases to try: the given number with EXHAUSTIVE=1, or else a sample of 10.
many() {
  if [ -n "${EXHAUSTIVE:-}" ]; then echo "$1"; else echo 10; fi
}

@test "SIGKILL at random moments of a snapshot leaves the target running and correct" {
  harm kill "$(many 500)"
}

@test "SIGKILL at random moments of a --fork snapshot leaves the target running and correct" {
  harm kill "$(many 500)" --fork
}

@test "SIGKILL at random moments of a --low-pause snapshot leaves the target running and correct" {
  harm kill "$(many 500)" --low-pause
}

has_no_children() {
  [ -z "$(cat "/proc/$pid"/task/*/children)" ]
}

@test "SIGKILL of the tracer or the command during the copy leaves the target running and correct" {
  start noise=64 checks
  for mode in --core=full --fork; do
    for victim in tracer command; do
      stall_snapshot --max-pause 10m "$mode"
      [ "$mode" = --fork ] || is_in_ptrace_stop "$pid"
      tracer=$(pgrep -P "$capture" -x inquest-tracer)
      if [ "$victim" = tracer ]; then kill -9 "$tracer"; else kill -9 "$capture"; fi
      eventually is_stopped_or_gone "$tracer"
      runs_freely
      await_cpu_ticks "$pid" 10 # the subject's checks have run again
      eventually has_no_children
      runs_freely
      kill -9 "$capture" 2>/dev/null || true
    done
  done
}

@test "a signal that is being delivered when a thread is stopped is neither lost nor doubled" {
  start signals
  for _ in $(seq 40); do snap --core none "$pid"; done
  await_cpu_ticks "$pid" 5
  runs_freely
}

# Usage: fail_each_kind COMMAND [FLAG]...
fail_each_kind() {
  local kind
  for kind in write fsync thread alloc json; do harm fail "$1" "$kind" "$(many 1000000)" "${@:2}"; done
}

@test "a failed call in snapshot gives a bundle that verifies or a clear error, and the target runs on" {
  fail_each_kind snapshot
}

@test "a failed call in snapshot --fork gives a bundle or a clear error, and the target runs on" {
  for kind in write fsync thread alloc; do harm fail snapshot "$kind" "$(many 1000000)" --fork --staging=0; done
}

@test "a failed call in snapshot --low-pause gives a bundle or a clear error, and the target runs on" {
  for kind in thread alloc; do harm fail snapshot "$kind" "$(many 1000000)" --low-pause; done
}

@test "a failed call in run gives a bundle or a clear error, and does not change how the command ends" {
  fail_each_kind run
}

@test "a failed call in the crash handler gives a bundle that verifies, or a clear error" {
  fail_each_kind crash
}

@test "a failed call in import gives a bundle that verifies, or a clear error" {
  fail_each_kind import core
}

@test "a failed call in import of a compressed core gives a bundle that verifies, or a clear error" {
  for kind in write thread alloc; do harm fail import "$kind" "$(many 1000000)" core.zst; done
}

@test "a failed call in a capture that deduplicates gives a bundle that verifies, or a clear error" {
  configure '[store]' 'dedupe = yes'
  fail_each_kind snapshot
}

@test "SIGTERM gives a readable bundle that says it was cut short" {
  start noise=64
  stall_snapshot --max-pause 10m -o cut
  is_in_ptrace_stop "$pid"
  kill -TERM "$capture"
  kill -CONT "$capture"
  wait "$capture"
  runs_freely
  bundle=./cut
  has_gap core 'cut short'
  shows '.capture | .core == "stacks" and .degraded == "interrupted"'
  in_gdb bt
  says wait_for_ever
}

@test "if inquest is suspended during the pause, the target resumes at max-pause" {
  start noise=64
  outlast_max_pause
  shows '.capture | .core == "stacks" and .degraded == "max-pause"' ".capture.held_ms <= $max_pause_s * 1000"
}
