#!/usr/bin/env bats
# kernels: 6.1
# Probes of functions that end in unusual ways, on a machine whose possible CPUs are mostly offline.
load ../helpers
load guest

setup_file() {
  cc -O2 -o "$BATS_FILE_TMPDIR/probed" "$TESTS/subjects/others/probed.c"
  boot probe --cpus 1,maxcpus=240 --append possible_cpus=240 --add "$BATS_FILE_TMPDIR/probed"
}

# The process outlived the probe of that function, which counted all of its calls.
survived() {
  recorded "$1-state" 0
  says sleeping
  scene "$1"
  shows '.trace.probes[0].count == 100'
}

took_1_to_4_ms() {
  shows '.trace.probes[0].histogram | all(.count == 0 or (.under_us > 1000 and .under_us <= 4096))'
}

@test "a program that switches stacks survives a probe, and each coroutine's calls are timed" {
  survived switching
  shows '.trace.probes[0].timed == 100'
  took_1_to_4_ms
}

@test "a call that a longjmp ends is counted, and not timed" {
  survived escaping
  shows '.trace.probes[0].timed == 50'
  took_1_to_4_ms
}

@test "each call of a deep recursion is timed" {
  survived recursing
  shows '.trace.probes[0] | .timed == 100 and .max_ns > 100000000'
}

@test "a function that ends in a tail call is timed until its caller goes on" {
  survived tail_calling
  shows '.trace.probes[0].timed == 100'
  took_1_to_4_ms
  survived pointed_at
  shows '.trace.probes[0] | .timed >= 90 and .total_ns / .timed > 10000000' \
    '.trace.probes[0].timed == 100 or any(.gaps[]; .why | test("could not be timed"))'
}

@test "no breakpoint goes into data or patched code, or onto an instruction that the kernel would misread" {
  survived holding_data
  shows '.trace.probes[0].timed == 100'
  has_gap 'probe misread' 'first instruction'
  has_gap 'probe exchanging' 'first instruction'
  has_gap 'probe patched' 'changed in memory'
}

@test "CPUs that are offline take nothing from a profile or a trace" {
  recorded cpus 0
  [ "$output" = $'0-239\n0' ]
  scene offline-cpus
  shows '.profile.samples > 20 and .trace.operation_count >= 3' \
    'all(.gaps[]; .what != "profile" and .what != "trace")'
}
