#!/usr/bin/env bats
# kernels: 6.1 6.12
load ../helpers
load guest

setup_file() {
  boot low-pause --mem 1536
}

needs_tracking() {
  [ "$KERNEL" != 6.1 ] || skip 'Linux 6.1 cannot track writes'
}

@test "--low-pause pre-copies where the kernel can track writes, and else clones and says why" {
  recorded idle 0
  scene idle
  if [ "$KERNEL" = 6.1 ]; then
    says 'not pre-copied, since .*Linux 6.7'
    shows '.capture | .method == "fork" and .core == "complete"'
  else
    shows '.capture | .method == "precopy" and .core == "complete"'
  fi
}

@test "a process that writes faster than we copy is cloned, and it says so" {
  needs_tracking
  recorded fast 0
  says 'writes faster than we copy'
  scene fast
  shows '.capture | .method == "fork" and .core == "complete"'
}

# Usage: equals_mirrors SCENE TABLE [slow-disk]
equals_mirrors() {
  scene "$1"
  shows '.capture.method == "precopy"'
  inquest open "$bundle" --core-only -o "$1.core"
  # shellcheck disable=SC2046 # an address and a count
  python3 -B "$TESTS/cli/mirrors.py" "$1.core" $(cat "$OUT/$2") "${@:3}"
}

@test "the core is of one instant while the map changes" {
  needs_tracking
  equals_mirrors changing table
}

@test "a direct read that began before its pages were protected is in the core" {
  needs_tracking
  for n in 1 2; do equals_mirrors "direct-$n" direct-table slow-disk; done
}
