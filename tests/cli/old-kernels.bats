#!/usr/bin/env bats
# A seccomp filter makes the calls that Linux 4.18 lacks fail with ENOSYS.
load ../helpers

# pidfd_send_signal, pidfd_open, clone3, close_range, openat2, pidfd_getfd and faccessat2.
on_old_kernel() {
  subject lack=424 lack=434 lack=435 lack=436 lack=437 lack=438 lack=439 "sh=exec $*"
}

@test "root's snapshot is whole, and --fork and --low-pause give way to the copy" {
  needs_root
  start heap=4 threads=2
  for mode in --core=full --fork --low-pause; do
    bundle=b$mode
    run -0 on_old_kernel inquest snapshot --for 0 --max-pause 10m $mode -o $bundle "$pid"
    shows '.capture | .method == "copy" and .core == "complete"' '.threads | all(.stack_complete)'
    runs_freely
  done
  says 'copied instead, since .*pidfd_open'
}

@test "run captures a crash" {
  needs_root
  bundle=b
  run -139 on_old_kernel inquest run -o b -- subject null
  finds null-dereference
}

@test "without openat2 no file is opened by a path that a core names, and the gap says so" {
  crash subject null
  inquest open "$bundle" --core-only -o core
  bundle=b
  on_old_kernel inquest import -o b core
  has_gap binary openat2
  inquest open b opened
  [ -s opened/core ]
  [ -z "$(find opened -name 'libc.so*')" ]
}

@test "doctor says what is lost" {
  run on_old_kernel inquest doctor
  says '^warn +openat2: ' '^warn +pidfd_open: '
}
