#!/usr/bin/env bats
# kernels: 6.1 6.12
load ../helpers
load guest

setup_file() {
  boot access
}

opens_for() {
  inquest open -i "$KEYS/$1" "$bundle" --core-only -o - >core
  [ -s core ]
}

@test "each team opens its own bundle alone; on-call sees both stacks and no heap; escrow opens all" {
  for teams in 'alpha beta' 'beta alpha'; do
    read -r team other <<<"$teams"
    scene "$team"
    for key in "$team" escrow; do
      opens_for "$key"
      grep -qa "the-secret-of-$team" core
    done
    run -3 inquest show -i "$KEYS/$other" "$bundle"
    run -3 inquest show -i "$KEYS/owner" "$bundle"
    run -0 inquest stack -i "$KEYS/oncall" "$bundle"
    says 'follow_null .*faults.c:'
    run -3 inquest debug -i "$KEYS/oncall" "$bundle"
    run -1 age -d -i "$KEYS/oncall" <(tar -xOf "$bundle" memory.tar.zst.age)
    for part in triage binaries; do plaintext_of "$part" "$KEYS/oncall" >"$part.tar"; done
    lacks "the-secret-of-$team" triage.tar binaries.tar
  done
}

@test "a setuid program that a team's user started opens for no team key" {
  scene setuid
  for team in alpha beta; do run -3 inquest show -i "$KEYS/$team" "$bundle"; done
  opens_for owner
  opens_for escrow
  shows '.process | .privileged and .uid == 1002 and .effective_uid == 0' '.capture.rule_withheld'
}

@test "each action is in the audit trail, under the login uid, and a name cannot forge a line" {
  scene alpha
  output=$(cat "$OUT/audit.log")
  for action in capture pin unpin open debug share delete; do
    says "action=$action login_uid=1234 uid=0 bundle=\"[0-9a-f]{8}"
  done
  says "action=capture .*bundle=\"$(label | jq -r .id)\""
  never_says action=forged the-secret
}

@test "a crash of a hung logger is captured, and logged to the kernel" {
  scene logger
  shows '.capture.core == "complete"'
  finds killed-by-signal
  recorded kernel-log 0
  says "inquest.*pid $(label | jq .pid) .* crashed"
}

@test "a user's FUSE file cannot hang root" {
  recorded fuse 0
  scene fuse
  shows '.capture.core == "complete"' 'all(.gaps[]; .what != "perf map")'
}

@test "a ptrace that Yama denies says so, and leaves nothing behind; run still works" {
  recorded yama 1
  says 'Yama forbids it .*ptrace_scope is 1'
  recorded yama-left 1
  recorded yama-run 139
  says 'its evidence is in'
  never_says 'core:'
}

@test "a container is named from its runtime's state, and nothing else is taken from that" {
  scene docker
  shows '.process.container | .name == "web" and .image == "nginx:1" and (has("namespace") | not)'
  plaintext_of triage >triage.tar
  lacks hunter2 triage.tar
  scene cri-o
  shows '.process.container | [.name, .pod_name, .namespace, .image] == ["api", "shop-1", "shop", "shop:2"]'
}

@test "a container's log is attached without its framing" {
  scene docker-log
  run -0 inquest logs "$bundle"
  says '^from "docker"$'
  scene kubelet-log
  run -0 inquest logs "$bundle"
  says '^from the kubelet$'
}

@test "--fork works on a container's PID 1, and leaves it no child" {
  scene first-process
  shows '.capture | .method == "fork" and .core == "complete"' \
    '.process | .ns_pids[-1] == 1 and .container.runtime == "docker"'
  recorded children 0
  [ "$output" = 2 ]
  scene unit
  shows '.process.unit == "beta.service"'
}

@test "the JSON keys that were released are still in these bundles" {
  scenes_have_released_keys guest/access
}
