#!/usr/bin/env bats
# kernels: 6.1
# The host changes under a running watch, which must still fire within seconds.
load ../helpers
load guest

setup_file() {
  # The memory controller cannot move to v1 while removed cgroups still have pages, so v1 has its own boot.
  for script in changes changes-v1; do
    boot "$script" --add "$TESTS/guest/scripts/watching.sh:/watching.sh"
  done
}

# Usage: fired NAME [COUNT]
fired() {
  scene "$1"
  inquest list --json | holds "length == ${2:-1}"
}

# The bundle has the container's names, and opens with its team's key alone.
is_the_pods() {
  fired "$1"
  inquest list --json | holds '.[0].program == "victim"'
  cp "$KEYS/alpha" "$INQUEST_HOME/identity"
  shows '.capture.rule == "payments" and (.capture.trigger.target | endswith("555555555555.slice"))' \
    '.process.container | .name == "api" and .pod_name == "api-1" and .namespace == "payments"' \
    '.cgroup.limits.memory.max_bytes == 8388608'
  plaintext_of memory | tar -xO logs/kernel >kernel
  grep -q 'Killed process' kernel
  lacks 'RSP: ' kernel
  lacks "$(cat "$BATS_FILE_TMPDIR/public/owner")" "$bundle"
}

@test "a CPU quota that is set later, on an ancestor, is seen" {
  fired new-quota
}

@test "a memory limit that is lowered later is seen" {
  fired lowered-limit
}

@test "a process is followed into another cgroup" {
  fired moved
}

@test "a unit is found when an old process moves into it" {
  fired joined-unit
  shows '.capture.trigger.target == "/slice/api.service"'
}

@test "a controller that is turned on later is read" {
  fired new-controller
}

@test "empty cgroups give way to one that has a process" {
  fired crowded
  shows '.capture.trigger.target == "/jobs/real"'
}

@test "removed cgroups keep few histories, and no other files" {
  recorded histories 0
  [ "$(wc -l <<<"$output")" -le 129 ]
  recorded descriptors 0
  [ "$(wc -l <<<"$output")" -le 150 ]
}

@test "an OOM kill is captured though its cgroup came and went between two searches" {
  fired brief
  finds oom-kill '.process | .comm == "victim" and .cgroup == "/slice/job-1"' \
    'any(.gaps[]; .why | endswith("those of /slice"))'
}

@test "each OOM kill is captured once when the cgroup is made anew under the same path" {
  fired made-anew 2
  inquest list --json | holds 'map(.program) | sort == ["first", "second"]'
}

@test "an OOM kill is captured though the named process was never a target" {
  fired sudden
  shows '.process.comm == "sudden"'
}

@test "no name of a cgroup or a process hides the victim" {
  fired odd-names
  shows '.process.comm == "x\\,task=y"' ".process.cgroup == $(jq -Rs . "$OUT/odd-path")"
}

@test "an OOM kill in a pod has its container's names and readers, under cgroup v2" {
  is_the_pods pod-v2
}

@test "an OOM kill in a pod has its container's names and readers, under cgroup v1" {
  is_the_pods pod-v1
}

@test "without the kernel's log, a kill beneath a v1 cgroup is still captured, with a gap" {
  fired no-log
  finds oom-kill '.capture.trigger.oom_kills == 1' 'any(.gaps[]; .what == "victim")'
}
