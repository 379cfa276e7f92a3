#!/usr/bin/env bats
# kernels: 6.12
load ../helpers
load guest

setup_file() {
  boot watch
}

# Usage: fired_once NAME CONDITION
# There is one bundle, of the process "culprit" in the cgroup NAME-sick. NAME-well fired nothing.
fired_once() {
  scene "$1"
  inquest list --json | holds "length == 1 and .[0].trigger == \"$2\" and .[0].program == \"culprit\""
  shows ".capture.trigger.target == \"/$1-sick\" and .history.target == \"/$1-sick\""
  output=$(cat "$OUT/watch.log")
  says "/$1-sick: "
  never_says -well
}

@test "throttling gives one bundle, of the process that explains it, and lists the others" {
  fired_once throttled 'cpu.throttled > 20% for 2s'
  finds cpu-throttled '.capture.trigger | .value > 20 and .others[0].comm == "bystander"' \
    '.history.series.cpu_throttled_percent | .[1] == 0 and max > 50'
}

@test "memory pressure gives one bundle" {
  fired_once pressed 'memory.pressure > 20%'
  finds memory-pressure
}

@test "a leak nearing memory.max gives one bundle, with a full core from before any kill" {
  fired_once leaking 'memory > 70%'
  finds steady-growth '.capture | .core == "complete" and .staged == false and .page_bytes > 25000000' \
    '.cgroup["memory.events"].oom_kill == 0'
  in_gdb 'thread apply all bt'
  says leak_for_ever
}

@test "an OOM kill gives one bundle with the victim, the kernel's report and the history, but no core" {
  fired_once killed oom-kill
  finds oom-kill '.capture.core == "none" and .process.pid > 0' '.cgroup["memory.events"].oom_kill == 1' \
    'any(.kernel_log[]; .text | test("Killed process .*culprit"))' '.history.series.memory_bytes | length > 1'
  plaintext_of memory | tar -xO logs/kernel | grep -q 'RSP: '
  plaintext_of triage >triage.tar
  lacks 'RSP: ' triage.tar
}

@test "an fd leak gives one bundle" {
  fired_once fds 'fds > 200'
  shows '.process.fd_count > 200'
}

@test "a crash of a watched service has the counters from before it; without watch it is still captured" {
  scene crashing
  shows '.kind == "crash" and .history.target == "/crashing"' '.history.summary.memory_bytes.max > 4000000'
  scene unwatched
  shows '.capture.core == "complete" and (has("history") | not)'
}

@test "the kernel's PSI and OOM notifications fire a watch between two samples" {
  for name in psi-event oom-event; do
    scene "$name"
    shows '.kind == "trigger"'
  done
}

@test "the JSON keys that were released are still in these bundles" {
  scenes_have_released_keys guest/watch
}
