#!/usr/bin/env bats
# --fork on a cgroup that is frozen.
load ../helpers
load guest

setup_file() {
  boot freezer --add "$BIN/inquest-faulty"
}

# Usage: left_unharmed SCENE CLONES
# The snapshot ended before max-pause. After the thaw the process runs, and has that many clones.
left_unharmed() {
  recorded "$1-left" 0
  says sleeping "clones: $2"
  [ "$(cat "$OUT/$1.seconds")" -lt 4 ]
  scene "$1"
}

@test "a process that is frozen is never asked to clone itself" {
  left_unharmed before-v1 0
  has_gap fork 'its cgroup is frozen'
  left_unharmed before-v2 0
  has_gap fork 'its cgroup is frozen'
  shows '.capture | .method == "copy" and .core == "complete"' '.threads[0].stack_complete'
}

@test "a call that a frozen thread does not make is taken back" {
  left_unharmed unseen 0
  shows '.capture | .method == "copy" and .core == "complete"' '.threads[0].stack_complete'
}

@test "a process that is frozen while it has a clone reaps that after the thaw" {
  left_unharmed during-v2 0
  shows '.capture | .method == "fork" and .core == "complete"'
}

@test "under the v1 freezer that clone is killed at once, and a gap names the zombie" {
  left_unharmed during-v1 1
  shows '.capture | .method == "fork" and .core == "complete"'
  has_gap fork 'may stay a zombie'
}
