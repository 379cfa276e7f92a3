#!/usr/bin/env bats
# kernels: 6.1
load ../helpers
load guest
load oom

setup_file() {
  GUEST_TIMEOUT=3600 boot memory --mem 256 --add "$TESTS/guest/scripts/oom.sh:/oom.sh"
}

@test "the limits of cgroup v1 count too" {
  harmless swapped-v1
  shows '.capture | .core == "stacks" and .degraded == "low-memory"'
}

@test "many handlers on a host that is short of memory take turns, and lose no crash" {
  harmless many-handlers
  inquest list --json | holds 'length == 16 and all(.core == "complete" or .core == "stacks")'
}

@test "on a host that is short of memory, only some of 1,000 threads are described" {
  harmless many-threads
  shows '.capture.core == "complete"' '.threads | length >= 32 and length < 1001 and .[0].stack_complete'
  has_gap threads 'memory was short'
}
