#!/usr/bin/env bats
# Each fatal signal has its cause. The twin takes the same way with harmless values, and aborts.
load ../helpers

# Usage: twins WAY FINDING PATTERN
twins() {
  needs g++
  [ -e deaths ] || g++ -O1 -g -o deaths "$TESTS/subjects/runtimes/deaths.cpp"
  crash ./deaths "$1" harmless
  shows '.findings[0].id == "abort"'
  does_not_find "$2"
  crash ./deaths "$1"
  shows ".findings[0] | .id == \"$2\" and (.summary | test(\"meet_fate .deaths.cpp:[0-9]+.*$3\"))"
}

@test "a division by zero, a trap and an instruction that the CPU lacks are told apart" {
  twins divide division-by-zero 'divided by zero'
  twins trap trap 'trap instruction'
  twins instruction illegal-instruction 'this CPU lacks'
}

@test "a limit is named" {
  twins file-size limit-exceeded RLIMIT_FSIZE
}

@test "a truncated mapping names its file" {
  twins truncated bad-access 'prices.idx.*truncated'
}

@test "a pointer from freed memory, and one that text has overwritten, are said to be so" {
  twins overwritten bad-access ''
  shows '.signal.pointer == "text"'
  needs_version glibc 2.32 "$(getconf GNU_LIBC_VERSION)" # which masks the links between free blocks
  twins freed bad-access freed
  shows '.signal.pointer == "from-freed"'
}
