#!/usr/bin/env bats
# kernels: 6.1 6.12
# Letting a crashed process go before its memory is read.
load ../helpers
load guest
load oom

setup_file() {
  boot release --mem 2048 --add "$TESTS/guest/scripts/oom.sh:/oom.sh"
}

# Usage: charged NAME TEST MIB
charged() {
  recorded "$1" 0
  test "$output" "$2" $(($3 << 20))
}

# Opens the scene, in which the restart must have worked and the kernel must have killed nothing.
restarts() {
  recorded "$1-restart" 0
  harmless "$1"
}

@test "a crashed process is reaped, and its port and POSIX lock free, while its memory is read" {
  restarts plain
  charged plain-charge -gt 24
  charged plain-charge-after -lt 4
  shows '.capture | .released_early and .method == "fetch" and .core == "complete"' \
    '.capture | has("release_withheld") | not' '.process.verified'
  in_gdb 'p/x *(unsigned long *)noise'
  says '0x79690975fbde15b0'
}

@test "a process whose address space would stop its restart is held, and the bundle says why" {
  for case in 'flocked:locked' 'segment:System V' 'ring:io_uring' 'tight:has room for' 'never:never'; do
    restarts "${case%%:*}"
    shows '.capture | .released_early == false and .core == "complete"' \
      ".capture.release_withheld | test(\"${case#*:}\")"
  done
}

@test "when the restart needs the room, the memory is given up and the stacks are kept" {
  restarts forced
  shows '.capture | .released_early and .core == "stacks" and .degraded == "low-memory"'
  has_gap core 'room for its restart'
  in_gdb bt
  says 'add_to_total .* at .*faults.c'
}

@test "mapped files and shared memory are as they were at the crash" {
  scene variety
  shows '.capture | .released_early and .core == "complete"'
  in_gdb 'p secret'
  says the-first-text
  inquest open "$bundle" --core-only -o core
  [ "$(grep -ac '^y$' core)" -lt 100 ]
}

@test "the memory is freed if the handler is killed" {
  charged killed-charge -gt 24
  charged killed-charge-after -lt 4
}

@test "max-hold bounds how long the memory is kept" {
  scene late
  shows '.capture | .released_early and .core == "stacks" and .degraded == "max-hold"' \
    '.threads | length == 3 and all(.stack_complete)'
}

@test "a large process is released without its smaps, and its core and sizes are right" {
  scene large
  shows '.capture | .released_early and .core == "complete"' \
    '.process.memory.by_name["[anonymous]"].resident_bytes / 1048576 | . >= 300 and . < 310'
  in_gdb 'p/x *last_word'
  says 0x1122334455667788
  inquest open "$bundle" opened
  [ -s opened/proc/maps ]
  [ ! -e opened/proc/smaps ]
  lacks the-hidden-page-77d0 opened/core
}
