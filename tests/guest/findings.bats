#!/usr/bin/env bats
# kernels: 6.12
load ../helpers
load guest

setup_file() {
  boot findings
}

@test "a slow service on a half-idle host: the quota is the cause, until it is lifted" {
  scene throttled
  shows '[.findings[].id] == ["cpu-throttled"]' \
    '.findings[0].evidence | .throttled_percent > 50 and .host_idle_percent > 40 and .quota_us == 20000' \
    '.interval.cgroup["cpu.stat"].nr_throttled > 5 and .interval.pressure.cgroup.cpu.some.total_us > 0'
  run -0 inquest show "$bundle"
  says 'its CPU quota held it back: throttled for [0-9]+% of' 'spinner.*% on a CPU'
  scene unthrottled
  does_not_find cpu-throttled
}

@test "a spinning thread is cpu-bound, and among others cpu-starved too" {
  scene unthrottled
  shows '[.findings[].id] == ["cpu-bound"]' '.findings[0].summary | test("spinner.*in spin ")'
  scene starved
  shows '[.findings[].id] | sort == ["cpu-bound", "cpu-starved"]'
}

@test "a healthy service under the same limits has no finding" {
  scene healthy
  shows '.findings == []' '.interval.threads | length == 3 and all(.asleep_in == "pause")' \
    'all(.threads[]; .kernel_stack and .wchan)'
}

@test "an OOM kill within the interval is a finding; an earlier one is not" {
  scene oom
  finds oom-kill
  scene after-oom
  shows '.cgroup["memory.events"].oom_kill == 1'
  does_not_find oom-kill
}

@test "pressure on I/O and on memory are findings, but only context for a process that did not stall" {
  scene beside-io
  shows '.findings == []'
  run -0 inquest show "$bundle"
  says '^Context '
  scene io
  finds io-pressure '.findings[] | select(.id == "io-pressure") | .evidence.scope == "cgroup"'
  scene memory
  finds memory-pressure
}

@test "the memory and task limits are findings when they are near" {
  scene limits
  finds near-memory-limit
  finds pid-limit
}

@test "the JSON keys that were released are still in these bundles" {
  scenes_have_released_keys guest/findings
}
