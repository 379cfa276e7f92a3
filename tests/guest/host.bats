#!/usr/bin/env bats
# kernels: 6.1
load ../helpers
load guest

setup_file() {
  boot host --mem 768 --append psi=0
}

@test "a core ten times the memory that inquest may use is complete" {
  scene little-memory
  shows '.capture | .core == "complete" and .staged == false and .page_bytes > 320 * 1048576'
  recorded collector-events 0
  says '^max 0'
}

@test "a clone is given up before it could push its cgroup out of memory" {
  recorded service-events 0
  says '^oom 0' '^2$'
  scene clone-given-up
  has_gap fork 'given up before'
  shows '.capture.core != "complete"'
}

@test "a 2 GiB core of mostly zeros fits in 100 MiB" {
  scene mostly-zeros
  label | holds '.core == "complete" and .parts.memory.size < 1000000'
}

@test "when the store fills during the write, keep-free holds and the stacks survive" {
  recorded least-free 0
  [ "$output" -ge $((80 * 1024)) ]
  [ "$output" -lt $((98 * 1024)) ]
  scene store-full
  has_gap core 'keep-free = 80 MiB'
  in_gdb 'thread apply all bt'
  says follow_null idle_worker
}

@test "a killed handler leaves nothing; one that is told to end leaves a bundle that says so" {
  recorded after-sigkill 0
  says '^\[\]$' '^[0-9]{1,2}$'
  scene sigterm
  has_gap core 'cut short'
  shows '.threads[0].frames[1].function == "follow_null"'
}

@test "under cgroup v1 or hybrid, and without PSI, what exists is captured" {
  scene v1
  shows '.cgroup | .version == 1 and .hybrid == false and .["cpu.cfs_quota_us"] == 20000'
  finds cpu-throttled
  has_gap pressure 'psi=1'
  scene hybrid
  shows '.cgroup | .hybrid and .["cpu.stat"].nr_throttled > 0 and .["cpu.stat"].usage_usec > 0'
}
