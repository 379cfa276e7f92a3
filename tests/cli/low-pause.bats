#!/usr/bin/env bats
load ../helpers

needs_tracking() {
  start
  snap --low-pause "$pid" 2>/dev/null
  ! has_gap precopy 'this kernel has no' >/dev/null || skip 'the kernel is older than Linux 6.7'
}

is_untouched() {
  runs_freely
  [ -z "$(cat "/proc/$pid"/task/*/children)" ]
  [ "$(grep -c '^VmFlags:.* uw' "/proc/$pid/smaps")" = 0 ]
}

# On a busy machine the subject can outrun a copy, which then gives way to another method.
precopies() {
  rm -f b
  inquest snapshot --for 0 --max-pause 10m --low-pause --require-core -o b "$pid" || exit
  bundle=b
  shows '.capture.method == "precopy"'
}

# Usage: is_exact_under LETTERS
is_exact_under() {
  needs_tracking
  head -c 8M /dev/urandom >direct
  sync direct
  start "changes=$1" >table
  for _ in $(seq "${ROUNDS:-4}"); do
    eventually precopies
    rm -f core
    inquest open b --core-only -o core
    # shellcheck disable=SC2046 # an address and a count
    python3 -B "$TESTS/cli/mirrors.py" core $(cat table)
  done
  runs_freely
}

@test "the pre-copied core of an idle process is the same as a stopped copy" {
  needs_tracking
  start heap=16 islands threads=3 "variety=$PWD"
  snap "$pid"
  inquest open "$bundle" --core-only -o stopped
  before=$(cat "/proc/$pid/maps"; ls "/proc/$pid/fd"; grep '^VmPTE' "/proc/$pid/status")
  snap --low-pause "$pid"
  shows '.capture | .method == "precopy" and .core == "complete" and .staged' \
    '.threads | length == 4 and all(.stack_complete)' 'all(.modules[]; .build_id)'
  is_untouched
  [ "$(cat "/proc/$pid/maps"; ls "/proc/$pid/fd"; grep '^VmPTE' "/proc/$pid/status")" = "$before" ]
  inquest open "$bundle" --core-only -o precopied
  # A thread's rseq area holds the CPU that it last ran on, which may differ.
  [ "$(python3 -B "$TESTS/cli/sparse_diff.py" stopped precopied)" -le 16 ]
}

@test "the core is of one instant under random writes and madvise" {
  is_exact_under a
}

@test "the core is of one instant under mmap, munmap and mremap" {
  is_exact_under amr
}

@test "the core is of one instant under fork" {
  is_exact_under af
}

@test "the core is of one instant under direct I/O" {
  is_exact_under ad
}

@test "memory that is mapped and marked MADV_DONTDUMP during the copy stays out of the core" {
  needs_tracking
  echo "hidden-$RANDOM$RANDOM" >text
  start heap=32 hide-briefly=text
  for _ in 1 2 3 4; do
    eventually precopies
    inquest open b --core-only -o - >core
    lacks "$(cat text)" core
  done
}

falls_back() {
  run -0 inquest snapshot --for 0 --max-pause 10m --low-pause -o "b.$pid" "$pid"
  says "not pre-copied, since .*$2"
  bundle=b.$pid
  shows ".capture | .method == \"$1\" and .core == \"complete\""
  is_untouched
}

@test "where a pre-copy cannot be made, a clone or a copy is, and it says why" {
  needs_tracking
  start forbid=323 # userfaultfd
  falls_back "$([ "$(id -u)" = 0 ] && echo fork || echo copy)" seccomp
  start forbid=56 # clone
  falls_back copy seccomp
  start heap=8
  configure '[capture]' 'staging = 4M'
  falls_back fork staging
}

@test "--low-pause works for an ordinary user, and in a PID namespace" {
  needs_tracking
  needs_root
  [ "$(wc -l </proc/swaps)" = 1 ] || skip 'on a host with swap, an ordinary user has no stage'
  with_user
  background "${as_user[@]}" subject heap=4 ready=user/ready wait
  eventually test -e user/ready
  INQUEST_HOME=$PWD/user/home "${as_user[@]}" inquest snapshot --for 0 --low-pause -o user/b "$pid"
  INQUEST_HOME=$PWD/user/home "${as_user[@]}" inquest show --json user/b | holds '.capture.method == "precopy"'

  background unshare -fp --kill-child subject heap=4 ready=ready wait
  eventually test -e ready
  pid=$(pgrep -P "$pid")
  precopies
  is_untouched
}
