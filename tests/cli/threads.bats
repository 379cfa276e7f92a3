#!/usr/bin/env bats
# What is said of a thread is true of that thread.
load ../helpers
load stacks

setup_file() {
  gcc -O0 -g -pthread -o "$BATS_FILE_TMPDIR/waits" "$OTHERS/waits.c"
}

all_sleep() {
  [ -e ready ] && [ "$(cat "/proc/$pid"/task/*/status | grep -c '^State:.S')" = 3 ]
}

# Usage: snap_waits MODE
snap_waits() {
  rm -f ready
  background "$BATS_FILE_TMPDIR/waits" "$1"
  eventually all_sleep
  snap "$pid"
}

@test "threads with one stack and different waits are not grouped" {
  snap_waits locks
  run -0 inquest stack "$bundle"
  never_says '^2 threads'
  [ "$(grep -o 'waiting for thread [0-9]*' <<<"$output" | sort -u | wc -l)" = 2 ]
}

@test "threads of which only a pc is known are not grouped" {
  snap_waits generated
  shows '[.threads[] | select(.frames | length == 1)] | length == 2'
  run -0 inquest stack "$bundle"
  never_says '^2 threads'
}

@test "a join is known by its address, as before and from glibc 2.43, and not by its value" {
  for mode in join join-by-state; do
    snap_waits $mode
    finds deadlock 'any(.threads[]; .waits_for.kind == "join")'
  done
  snap_waits counter
  does_not_find deadlock
}

@test "an overflow into a guard region, as glibc 2.42 makes them, is a stack overflow" {
  bundle=overflow
  run inquest run -o overflow -- "$BATS_FILE_TMPDIR/waits" guard
  [ "$status" != 77 ] || skip 'guard regions need Linux 6.13'
  finds stack-overflow '.capture.core == "complete"' '.threads[0].stack_complete'
  import_again
  finds stack-overflow
}
