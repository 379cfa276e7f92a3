#!/usr/bin/env bats
# kernels: 6.1
load ../helpers
load guest
load oom

setup_file() {
  GUEST_TIMEOUT=3600 boot swap --mem 256 --add "$TESTS/guest/scripts/oom.sh:/oom.sh" \
    --append proc_mem.force_override=never
}

@test "a process that is partly in swap, and at its parent's limits, keeps its life and its stacks" {
  for name in swapped-live swapped-crash; do
    harmless $name
    shows '.capture | .core == "stacks" and .degraded == "low-memory"' \
      '.threads | length == 3 and all(.stack_complete)'
    has_gap core 'has room for'
  done
}

@test "a process in swap whose cgroup has room gets a whole core" {
  harmless swapped-with-room
  shows '.capture | .core == "complete" and .page_bytes > 3 * 1048576'
}

@test "a stack and arguments that are in swap are read only as far as there is room" {
  harmless swapped-stack
  shows '.threads[0].frames | length > 1'
  has_gap stacks 'no room'
  has_gap proc/cmdline 'no room'
}

@test "a process is not stopped if its threads have no room to resume in" {
  harmless swapped-threads
  shows '.capture | .core == "none" and .degraded == "low-memory"'
}

@test "the holes of a memfd that is mapped privately are not filled" {
  harmless holes
  shows '.capture.core == "complete"'
}

@test "pages that /proc refuses are a gap in a snapshot, and come from the pipe in a crash" {
  scene refused-live
  has_gap core force_override
  scene refused-crash
  shows '.capture | .core == "complete" and .method == "pipe"'
}

@test "none of our processes reaches swap, and each is the OOM killer's first choice" {
  harmless squeezed
  shows '.capture.core == "complete"' '.threads | length == 61 and all(.stack_complete)'
  grep -q trace "$OUT/while-stopped"
  grep -q ' 65534 .* 2 ' "$OUT/while-examined"
  run -1 grep -v ' 0 kB [02] 1000$' "$OUT/while-stopped" "$OUT/while-examined"
}

@test "all our writable memory is still locked when the bundle has been signed" {
  harmless to-the-end
  grep -q '^process' "$OUT/unlocked"
  run -1 grep -v '^process' "$OUT/unlocked"
}
